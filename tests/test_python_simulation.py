"""ferry.Simulation against NumPy's steps and against ./stencil."""
import ctypes
import gc
import importlib.util
import os
import re
import signal
import warnings
from pathlib import Path

import numpy as np

from bindings import DEVICE, configured, manuals_blocks, need_mpi4py, output, raises
from harness import (BUILT_FOR, SOURCE, backend, built_with, cases, finish, main, need, on_gpu,
                     refuses, report, run, start, test)
from simulations import ELECTRODES, FLAGS, HEAT, WAVE, package, run_script, script, simulation
from stencils import MODELS, program

warnings.simplefilter("error", RuntimeWarning)
SHAPE, WALLS = (21, 34), SOURCE / "tests/helpers/stencils/walls.c"
U = np.random.default_rng(0).random(SHAPE)


def heat(u, steps, bc=None, **parameters):
    return MODELS["stencil"].advance({"u": u}, steps, bc, **parameters)[0]["u"]


def view_of(array):
    need(not on_gpu(), "devices in the host's memory")
    return np.from_dlpack(array)


@test
def the_structs_and_functions_are_the_headers():
    session = package()._session
    header = "".join((SOURCE / "src" / name).read_text() for name in [
        "bindings/session.h", "ferry/simulation.h", "ferry/buffer.h"])
    for name, (_, *arguments) in {**session._FUNCTIONS, **session.MODULE_FUNCTIONS}.items():
        assert re.search(rf"\b{name}\((.*?)\);", header, re.S)[1].count(",") + 1 == len(arguments)
    claims = [f"{name} == {value}" for name, value in vars(session).items()
              if name.startswith("FERRY_")]
    for struct in session.ferry_strided, session.ferry_range:
        claims += [f"sizeof({struct.__name__}) == {ctypes.sizeof(struct)}",
                   *(f"offsetof({struct.__name__}, {name}) == {getattr(struct, name).offset}"
                     for name, _ in struct._fields_)]
    Path("claims.c").write_text('#include "bindings/session.h"\n' + "".join(
        f'_Static_assert({claim}, "");\n' for claim in claims))
    output(*configured("CC").split(), "-fsyntax-only", f"-I{SOURCE}/src",
           *configured("MPI_CFLAGS").split(), "claims.c")
    assert package().__version__ == configured("PACKAGE_VERSION")


@cases(range(6))
def any_stretches_give_numpys_bits_and_views_follow_them(seed):
    """A history's buffers rotate among four, so views must displace each other."""
    draw, model = np.random.default_rng(seed), MODELS["wave"]
    bc = str(draw.choice(["dirichlet", "periodic", "neumann", "symmetric"]))
    fields = model.random_fields(SHAPE, seed)
    signals, traces = draw.normal(size=(40, 2)), []
    sim = simulation(WAVE, SHAPE, bc=bc, layer=0, sources=[(5, 7), ("u", 9, 20)], signals=signals,
                     probes=np.array([[6, 8], [10, 19], [3, 30]]), fuse=[None, 1, 3][seed % 3])
    assert sim.fields == tuple(sim) == ("u", "u_before", "speed") and sim.dtype == "f4"
    for name in draw.permutation(sim.fields):
        sim[name] = fields[name]
    views = {name: view_of(sim[name]) for name in draw.permutation(sim.fields)[:1 + seed % 3]}
    for steps in [1, *draw.integers(0, 8, 5)]:
        fields, more = model.advance(fields, steps, bc, [("u", 7, 5), ("u", 20, 9)],
                                     signals[sim.step:], [("u", 8, 6), ("u", 19, 10), ("u", 30, 3)],
                                     layer=0)
        traces += list(more)
        sim.advance(steps)
        assert all(np.array_equal(sim[name], fields[name]) for name in sim)
        assert all(np.array_equal(view, fields[name]) for name, view in views.items())
    assert np.array_equal(sim.traces(), traces) and np.array_equal(sim.traces(1), traces[1:])
    assert sim.step == len(traces) and sim.report()["verified"]


@test
def a_field_that_is_set_first_is_the_programs_input():
    np.save("u0.npy", U)
    run(program("wave"), "--input", "u0.npy", "--steps", 30, "--period", 7.3, "--output", "u.npy",
        "--bc", "periodic,periodic,neumann,dirichlet")
    sim = simulation(WAVE, SHAPE, period=7.3, bc=(("neumann", "dirichlet"), "periodic"))
    sim["u"] = U
    sim.advance(30)
    assert np.array_equal(sim["u"], np.load("u.npy"))
    with simulation(WAVE, period=7.3, input=U, steps=30, output=Path("mine.npy"),
                    bc={"west": "periodic", "east": "periodic", "south": "neumann"}) as sim:
        sim.advance()
        with raises(package().InputError, "pass the last"):
            sim.advance(1)
    assert Path("mine.npy").read_bytes() == Path("u.npy").read_bytes()


@test
def an_array_of_fields_goes_by_its_name_and_by_its_components():
    many, a = SOURCE / "tests/helpers/stencils/many.c", np.random.default_rng(1).random((3, *SHAPE))
    sim, twin = simulation(many, SHAPE), simulation(many, input_a=a, steps=5, output_a="a.npy")
    assert sim.fields == ("a", "b", "h", "h_before", "c")
    sim["a"], sim["c"], twin["c"] = a[::-1], 0.5, np.full((4, *SHAPE), 0.5)
    sim["a"] = sim["a"][::-1]
    views = [view_of(field) for field in (*sim["a"], sim["h[1]"], sim["h_before"][0])]
    for steps in 1, 1, 3:
        sim.advance(steps), twin.advance(steps)
        assert np.array_equal(views, [*twin["a"], twin["h"][1], twin["h_before[0]"]])
    sim.write("a", "mine.npy")
    assert np.array_equal(np.load("mine.npy"), np.load("a.npy")) and np.ptp(views[3]) > 0
    if built_with("NETCDF"):
        sim.write("a", "mine.nc")
        run("stencil-many", "--input-a=mine.nc:/a", "--steps=0", "--output-a=again.npy")
        assert np.array_equal(np.load("again.npy"), np.load("a.npy"))
    for name, values, words in [("a", a[1:], "3 components"), ("a", [0, 0, np.nan], "a[2]"),
                                ("late", 0, "no field")]:
        with raises(package().InputError, words):
            sim[name] = values
    assert np.array_equal(sim["a"], np.load("a.npy"))


@test
def a_run_ends_at_a_time_as_the_program_does():
    """Its steps are adaptive, and some of its fields exist only in a region."""
    words = "--nx 34 --ny 21 --until 0.77 --output t.npy --totals all.csv --traces all.npy".split()
    row = report("stencil-adaptive", *words, "--probes", "9.5,7.25")["results"][0]
    with simulation(WALLS, SHAPE, until=0.77, totals="mine.csv", probes=[(7.25, 9.5)],
                    flags=f"{FLAGS} -DADAPTIVE -DREGIONS") as sim:
        view = view_of(sim["t"])
        sim.advance(1)
        assert 0 < sim.time < 0.77 and not sim.finished
        sim.advance()
        assert (sim.time, sim.step, sim.finished) == (0.77, row["steps"], True)
        assert np.array_equal(sim.traces(), np.load("all.npy"))
        with raises(package().InputError, "until"):
            sim.advance(1)
    assert np.array_equal(view, np.load("t.npy"))
    assert Path("mine.csv").read_text() == Path("all.csv").read_text()


@cases([("stencil-walls", ""), ("stencil-adaptive", "-DADAPTIVE -DREGIONS")])
def advance_stops_at_times_as_the_program_and_its_restarts_do(name, flags):
    sim = simulation(WALLS, SHAPE, until=2, flags=f"{FLAGS} {flags}")
    for until in 0.25, 0.25, 1.13:
        row = report(name, "--nx", 34, "--ny", 21, "--until", until, "--output", "t.npy",
                     "--checkpoint", "c", "--resume")["results"][0]
        sim.advance(until=until)
        assert (sim.time, sim.step, sim.finished) == (until, row["steps"], False)
        assert np.array_equal(sim["t"], np.load("t.npy"))
    for until, words in [(1, "before"), (np.nan, "finite"), (2.1, "the last"), ("2", "number")]:
        with raises(package().InputError, words):
            sim.advance(until=until)
    sim.advance(2, until=1.9)
    assert sim.step == row["steps"] + 2
    for until in np.arange(16, 21) / 10:
        sim.advance(until=until)
        sim.totals()
        assert sim.time == until and sim.finished == (until == 2)
    with raises(package().InputError, "STENCIL_TIME_STEP"):
        simulation(HEAT, SHAPE).advance(until=1)
    with raises(package().InputError, "the last step, 3,"):
        simulation(WALLS, SHAPE, steps=3, flags=f"{FLAGS} {flags}").advance(until=2)


@test
def regional_fields_are_copied_in_and_out():
    planes = np.random.default_rng(1).random((2, *SHAPE))
    sim = simulation(WALLS, SHAPE, flags=f"{FLAGS} -DADAPTIVE -DREGIONS")
    assert sim.fields == ("t", "u", "v", "rim", "planes")
    sim["rim"], sim["planes"] = U, planes
    assert np.array_equal(sim["rim"], U * np.isin(np.arange(34), [0, 1, 2, 32, 33]))
    sim.advance(3)
    np.save("rim.npy", U), np.save("planes.npy", planes)
    run("stencil-adaptive", "--steps", 3, *(f"--{way}-{name}={name}.npy" for name in sim.fields[3:]
                                            for way in ("input", "output")))
    assert all(np.array_equal(sim[name], np.load(f"{name}.npy")) for name in ("rim", "planes"))
    with raises(ValueError, "read-only"):
        sim["rim"][0, 0] = 1


@test
def a_mask_is_copied_in_and_out():
    text = Path(ELECTRODES).read_text().replace("STENCIL_CONSTANTS", "STENCIL_MASKS")
    sim, held = simulation(text, SHAPE), U > 0.8
    sim["u"], sim["held"] = U, held * 255
    for wrong in held / 2, -1, 256:
        with raises(package().InputError, "0 to 255"):
            sim["held"] = wrong
    sim.advance(5)
    assert np.array_equal(sim["held"], held * 255)
    assert np.array_equal(sim["u"], MODELS["electrodes"].advance({"u": U, "held": held}, 5)[0]["u"])


@test
def checkpoints_pass_between_python_and_the_program():
    points = {"probes": "9,9:20,11", "traces": "t.npy"}
    words = ["--probes", points["probes"], "--nx", 34, "--ny", 21, "--layer", 3]
    run(program("wave"), *words, "--steps", 90, "--output", "whole.npy", "--traces", "all.npy")
    with simulation(WAVE, SHAPE, layer=3, checkpoint="c", **points) as sim:
        sim.advance(20)
        sim.save()
        assert report(program("wave"), *words, "--restart", "c", "--steps", 20, "--traces",
                      "other.npy", "--force")["results"][0]["first_step"] == 20
        sim.advance(10)
    run(program("wave"), *words, "--traces", "t.npy", "--restart", "c", "--checkpoint", "c",
        "--steps", 60)
    with raises(package().InputError, "`layer` 3, not 4"):
        simulation(WAVE, restart="c", layer=4, **points)
    sim = simulation(WAVE, restart="c", **points)
    assert (sim.step, sim.shape, sim.parameters["layer"]) == (60, SHAPE, 3)
    sim.advance(30)
    assert np.array_equal(sim["u"], np.load("whole.npy"))
    assert np.array_equal(sim.traces(), np.load("all.npy"))
    sim.close()
    Path("edited.c").write_text(Path(HEAT).read_text().replace("- 4 * u", "- 5 * u"))
    for name, stencil in ("same", HEAT), ("edited", "edited.c"):
        simulation(stencil, SHAPE, checkpoint=name).close()
    run(program("stencil"), "--restart", "same", "--steps", 1)
    refuses(program("stencil"), "--restart", "edited", saying="other code")


@test
def a_run_that_is_not_closed_loses_nothing_and_replaces_nothing():
    np.save("u.npy", np.zeros(3))
    result = run_script(f"""
sim = simulation(HEAT, {SHAPE}, output="u.npy", checkpoint="c")
sim.advance(7)
raise SystemExit(9)""", status=9)
    assert "u.unfinished.npy" in result.stderr and np.load("u.npy").shape == (3,)
    sim = simulation(HEAT, restart="c")
    assert sim.step == 7 and np.array_equal(sim["u"], np.load("u.unfinished.npy"))


@test
def the_callers_netcdf_stays_quiet_after_ferrys():
    need(built_with("NETCDF"), "netCDF")
    need(importlib.util.find_spec("netCDF4"), "Python's netCDF4")
    result = run_script(f"""
simulation(HEAT, {SHAPE}).write("u", "u.nc")
import netCDF4
print(netCDF4.Dataset("u.nc")["u"].shape)""")
    assert (result.stdout.strip(), "HDF5" in result.stderr) == (str(SHAPE), False)


@test
def snapshots_and_files_are_written():
    with simulation(HEAT, SHAPE, output="u%d.npy", snapshot_every=4) as sim:
        sim["u"] = U
        sim.advance(5), sim.advance(5)
        sim.write("u", "now.npy")
        if built_with("LIBPNG"):
            sim.write("u", "now.png")
            assert Path("now.png").read_bytes().startswith(b"\x89PNG")
    for name, steps in ("u4", 4), ("u8", 8), ("u10", 10), ("now", 10):
        assert np.array_equal(np.load(f"{name}.npy"), heat(U, steps))


@test
def totals_end_a_stretch_where_they_end_the_program():
    rows = report(program("electrodes"), "--size", 20, "--steps", 10 ** 6, "--tolerance", 1e-4,
                  "--output", "u.npy")["results"]
    sim = simulation(ELECTRODES, size=20, tolerance=1e-4)
    sim.advance()
    assert sim.finished and sim.step == rows[0]["steps"] < 10 ** 6
    assert sim.totals() == {"change": rows[1]["total"]}
    assert np.array_equal(sim["u"], np.load("u.npy"))
    sim.set_parameters(tolerance=1e-9)
    sim.advance(150)
    assert not sim.finished and sim.step == rows[0]["steps"] + 150


@test
def parameters_and_fields_change_between_steps():
    sim = simulation(HEAT, SHAPE, alpha=np.float32(0.125), check=False)
    sim["u"] = U.T.copy().T
    sim.advance(3)
    sim.set_parameters(alpha=0.1)
    sim["u"] = np.asarray(sim["u"])[::-1]
    sim.advance(4)
    assert np.array_equal(sim["u"], heat(heat(U, 3, alpha=0.125)[::-1], 4, alpha=0.1))
    assert sim.parameters == {"alpha": 0.1} and not sim.report()["verified"]
    assert sim.report()["queue"] == report(program("stencil"), "--size=9", "--steps=1")["queue"]
    other = simulation(WAVE, SHAPE)
    other["speed"], sim["u"] = sim["u"], 2
    sim["u"] = other["speed"]
    assert np.array_equal(sim["u"], other["speed"]) and sim["u"][3, 4] != sim["u"][4, 3]


@test
def the_solver_works_on_a_field_where_it_lies():
    sim, solver = simulation(HEAT, SHAPE), package().Poisson(SHAPE, shift=1, device=DEVICE)
    sim["u"], expected = U, U
    for _ in range(2):
        sim.advance(3)
        solver.solve(sim["u"], out=sim["u"], initial=0)
        expected = solver.solve(heat(expected, 3)).u
    assert np.array_equal(sim["u"], expected) and expected.any()


@test
def an_array_with_only_dlpack_goes_in_and_is_written_in_place():
    class OnlyDlpack:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    sim, out = simulation(HEAT, SHAPE), np.zeros(SHAPE, order="F")
    sim["u"] = OnlyDlpack(U[::-1])
    package().solve(sim["u"], out=OnlyDlpack(out), device=DEVICE)
    assert np.array_equal(out, package().solve(U[::-1], device=DEVICE))


@cases(["close", "collect"])
def a_view_outlives_its_simulation_and_a_copy_stays_as_it_was(ending):
    sim = simulation(HEAT, (300, 300))
    view, field, copy, first = view_of(sim["u"]), sim["u"], sim["u"].copy(), np.asarray(sim["u"])
    sim.advance(1)
    if ending == "close":
        sim.close()
        with raises(package().Error, "closed"):
            sim.advance(1)
    del sim
    gc.collect()
    simulation(HEAT, (300, 300))["u"] = -1  # which would get that memory
    assert np.array_equal(field, heat(first, 1)) and np.array_equal(copy, first)
    memory = package()._device_array.weakref.ref(field._memory)
    del field
    assert np.array_equal(view, heat(first, 1)) and view_of(copy).flags.c_contiguous
    del view
    assert memory() is None


@test
def wrong_calls_change_nothing():
    ferry, sim = package(), simulation(WAVE, SHAPE)
    sim["u"] = U
    before = dict(sim.parameters)
    for name, value, words in [
            ("v", U, "u, u_before, speed"), ("u", U.T, "transposed"), ("u", U + 1j, "real"),
            ("u", "one", "real"), ("u", np.where(U > 0.9, np.nan, 0), "finite"),
            ("speed", np.full(SHAPE, 1e300), "finite"), ("u", None, "real"),
            ("u", np.ma.masked_greater(U, 0.5), "masked")]:
        with raises(ferry.InputError, words):
            sim[name] = value
    for call, words in [(lambda: sim.advance(-1), "-1"), (lambda: sim.advance(1.5), "1.5"),
                        (sim.advance, "number of steps"), (lambda: sim["v"], "'v'"),
                        (sim.save, "`checkpoint`"), (lambda: sim.traces(5), "0 steps"),
                        (lambda: sim.set_parameters(layer=1, beta=2), "beta"),
                        (lambda: sim.set_parameters(layer=1, period=np.inf), "finite"),
                        (lambda: sim.set_parameters(layer=1, period=2 ** 24 + 1), "period")]:
        with raises(ferry.InputError, words):
            call()
    assert np.array_equal(sim["u"], U.astype("f4")) and (sim.step, sim.parameters) == (0, before)


@test
def wrong_keywords_are_refused_by_their_names():
    for keywords, words in [
            ({"alfa": 1}, "alpha?"), ({"alpha": "x"}, "a number"), ({"alpha": np.nan}, "`alpha`"),
            ({"shape": (5,)}, "tuple of 2"), ({"shape": (2, 9)}, "ny"), ({"bc": "wall"}, "wall"),
            ({"probes": [(1, 2, 3)]}, "2 coordinates"), ({"probes": [(99, 1)]}, "99"),
            ({"checkpoint_every": 5}, "`checkpoint_every` needs `checkpoint`"),
            ({"output": U}, "file's name"), ({"resume": "yes"}, "True or False"),
            ({"output": "no/u.npy"}, "no/u.npy"), ({"flags": 3}, "flags")]:
        with raises(package().Error, words):
            simulation(HEAT, **{"shape": SHAPE, **keywords})
    assert not os.listdir()


@test
def a_blow_up_names_its_place_and_writes_nothing():
    with simulation(HEAT, SHAPE, alpha=1e30, output="u.npy") as sim:
        try:
            sim.advance(100)
            assert False
        except package().Error as problem:
            assert problem.status == 1 and "step" in str(problem), problem
        with raises(package().Error, "has failed"):
            sim.advance(1)
    assert not os.listdir()


@test
def a_failed_run_leaves_its_totals_so_far():
    with simulation(WALLS, SHAPE, mistake=2, totals="sums.csv", totals_every=2,
                    flags=f"{FLAGS} -DADAPTIVE -DREGIONS") as sim:
        with raises(package().Error, "step"):
            sim.advance(100)
    assert os.listdir() == ["sums.csv"]
    assert np.loadtxt("sums.csv", delimiter=",", skiprows=1)[:, 0].tolist() == [0, 2, 4]


@test
def ctrl_c_ends_at_a_whole_step_and_progress_is_shown():
    process = start(*script(f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
sim, twin = (simulation(HEAT, {SHAPE}, bc="periodic", alpha=1e-4, check=False) for _ in "ab")
try:
    sim.advance(10 ** 15)
except KeyboardInterrupt:
    sim["u"] = twin["u"]
    step = sim.step
    sim.advance(3), twin.advance(3)
    print(step > 0, sim.step - step, np.array_equal(sim["u"], twin["u"]))
"""), as_typed=True)
    assert re.match(r"ferry: 0%, step \d+", process.stderr.readline())
    process.send_signal(signal.SIGINT)
    assert finish(process).stdout == "True 3 True\n"


@test
def a_time_limit_stops_with_a_checkpoint():
    result = run_script(f"""
try:
    simulation(HEAT, {SHAPE}, time_limit=1e-3, checkpoint="c").advance()
except ferry.Error as problem:
    print(problem.status, problem)""")
    assert result.stdout.startswith("5 stopped at the time limit") and Path("c").exists()


@test
def ranks_share_a_run_its_errors_and_ctrl_c():
    need_mpi4py(True)
    np.save("u0.npy", U)
    run_script("""
import signal, threading
from mpi4py import MPI
world, u0 = MPI.COMM_WORLD, np.load("u0.npy")
def refused(words, call):
    try:
        call()
        sys.exit("no error")
    except ferry.InputError as problem:
        assert words in str(problem), problem
odd = world.rank == 1
refused("compile", lambda: simulation("wrong\\n" if odd else HEAT, u0.shape, comm=world))
refused("differ", lambda: simulation(HEAT, u0.shape, alpha=0.1 + odd / 9, comm=world))
sim = simulation(HEAT, u0.shape, comm=world, grid=(1, 3), probes=[(4, 30)], bc="periodic")
assert sim["u"].shape == u0[sim.share].shape != u0.shape
sim["u"] = u0 if odd else u0[sim.share]
refused("'v'", lambda: sim.__setitem__("v" if odd else "u", 0))
refused("(7,)", lambda: sim.__setitem__("u", np.zeros(7) if odd else 0))
refused("finite", lambda: sim.__setitem__("u", np.nan if odd else 0))
refused("differ", lambda: sim.advance(1 + odd))
sim.advance(9)
sim.write("u", "u.npy")
np.save(f"traces{world.rank}.npy", sim.traces())
if odd:
    assert np.array_equal(sim["u"], np.load("u.npy")[sim.share])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    sim.advance(10 ** 12)
except KeyboardInterrupt:
    assert len(set(world.allgather(sim.step))) == 1
sim.advance(1)
sim.close()
""", ranks=3)
    assert np.array_equal(np.load("u.npy"), heat(U, 9, "periodic"))
    for rank in range(3):
        assert np.load(f"traces{rank}.npy")[-1, 0] == np.load("u.npy")[4, 30]


@test
def the_manuals_examples_run():
    need(backend() == BUILT_FOR and built_with("LIBPNG"), "a device and libpng")
    package()
    exec("".join(block for block in manuals_blocks("python-simulations.md", "python")
                 if "torch" not in block and "mpi4py" not in block), {})
    assert Path("u.png").exists()


main()
