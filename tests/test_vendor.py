"""What Ferry makes of the answers of a GPU's driver and of MPI, which stand-ins give."""
import functools
import re
from pathlib import Path

import simulations
from bindings import DEVICE, run_script
from harness import BUILD, BUILT_FOR, SOURCE, backend, cases, main, need, refuses, report, run, test
from stand_ins import SCRATCH, compiled, ferry_program, other_mpi

TWO_NODES = {"MPIR_CVAR_NUM_CLIQUES": "2"}
SMALL = ("ferry-poisson", "--nx", 20, "--ny", 20, "--iterations", 2)
OPEN_MPI_4, OPEN_MPI_5 = "Open MPI v4.1.6, package: Open MPI", "Open MPI v5.0.3, package: Open MPI"
RANK = '"${PMI_RANK:-$OMPI_COMM_WORLD_RANK}"'
CRAY = "MPI VERSION    : CRAY MPICH version 8.1.28.29 (ANL base 3.4a2)"


def driver():
    return compiled("libcuda.so.1", "other_cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")


def other_cuda(**answers):
    return {"LD_LIBRARY_PATH": str(Path(driver()).parent),
            **{f"OTHER_CUDA_{name.upper()}": str(value) for name, value in answers.items()}}


@functools.lru_cache(maxsize=None)
def gpu_program(helper="message_path.c", *flags):
    """A program of helpers/, which takes emulated devices for the stand-in driver's GPUs."""
    need(BUILT_FOR == "emulated", "emulated devices")
    config = (BUILD / "src/base/config.h").read_text()
    for name, value in (("NVPTX", 1), ("GPU_BUILD", 1), ("GPU_ARCH", '"sm_90"')):
        config = re.sub(f"(?m)^#define FERRY_{name} .*", f"#define FERRY_{name} {value}", config)
    Path(SCRATCH.name, "base").mkdir(exist_ok=True)
    Path(SCRATCH.name, "base/config.h").write_text(config)
    sources = ["job/discovery.c", "job/messages.c", "device/vendor/absence.c",
               "device/vendor/cuda_driver.c", *["device/buffer.c"] * (helper == "pinning.c")]
    return ferry_program(helper, "-I" + SCRATCH.name, driver(), *flags,
                         "-Dllvm_omp_target_alloc_host=other_cuda_alloc_host",
                         "-Dllvm_omp_target_free_host=other_cuda_free_host",
                         "-Domp_get_num_devices=other_cuda_usable_gpus",
                         *(SOURCE / "src" / name for name in sources))


@cases([({"mode": 3, "refusal": 46}, ["exclusive-process", "nearest-gpu"]),
        ({"mode": 2, "refusal": 46}, "prohibited"), ({"refusal": 2}, "out of memory"),
        ({"mode": 3, "major": 6}, "--with-gpu-arch=sm_60"),
        ({"gpus": ""}, ["GPU-elsewhere", "own-gpus"])])
def a_gpu_that_openmp_passed_over_gets_its_real_cause(answers, words):
    refuses("ferry-poisson" if BUILT_FOR == "nvptx" else gpu_program(), saying=words, status=3,
            as_typed=True, env={**other_cuda(**answers), "CUDA_VISIBLE_DEVICES": "GPU-elsewhere"})


@cases([("ab ba", "direct"), ("a a", "direct"), ("a b", "staged"), ("ab b", "staged")])
def messages_are_direct_only_if_a_nodes_ranks_see_each_others_gpus(views, path):
    script = (f'program=$0; set -- {views}; shift {RANK}; '
              'OTHER_CUDA_GPUS=$1 exec "$program"')
    result = run(gpu_program(), ranks=2, wrapper=["sh", "-c", script],
                 env={**other_cuda(), **other_mpi(version=OPEN_MPI_5, cuda=1)})
    assert result.stdout.split() == [path, "direct"]


@cases([({"flags": 4}, "auto, registered, unregistered, registered, shared"),
        ({"flags": 1, "wsl": 1}, "allocated, freed, not shared")])
def memory_is_pinned_as_the_gpu_can_use_it_and_a_callers_flags_stay(answers, said):
    env = other_cuda(tells=1, **answers)
    assert run(gpu_program("pinning.c"), env=env).stdout == said + "\n"
    assert run(gpu_program("pinning.c"), env={**env, "CROWDED": "1"}).stdout == said.replace(
        "auto", "yield") + "\n"


AS_IF_ON_A_GPU = """
import ctypes
cuda = ctypes.CDLL("libcuda.so.1")
def state():
    context, flags = ctypes.c_void_p(), [ctypes.c_uint(), ctypes.c_uint()]
    cuda.cuCtxGetCurrent(ctypes.byref(context))
    for gpu in 0, 1:
        cuda.cuDevicePrimaryCtxGetState(gpu, ctypes.byref(flags[gpu]), ctypes.byref(ctypes.c_int()))
    return context.value, flags[0].value, flags[1].value

def as_openmp_does(function):
    def call(*arguments):
        cuda.cuCtxSetCurrent(ctypes.c_void_p(999))
        for gpu in 0, 1:
            cuda.cuDevicePrimaryCtxSetFlags_v2(gpu, 4)
        return function(*arguments)
    return call

cuda.cuCtxSetCurrent(ctypes.c_void_p(123))
cuda.cuDevicePrimaryCtxSetFlags_v2(1, 1)
ferry._library.CDLL = as_openmp_does(ctypes.CDLL)
with ferry._job.LOCK:
    library = ferry._library.library()
library.ferry_job_create_f = as_openmp_does(library.ferry_job_create_f)
solver = ferry.Poisson((5, 7), device=0)
f = np.random.default_rng(0).random((5, 7)).astype("f4")
expected = solver.solve(f).u
job = solver._job
job._device = ferry._library.ferry_device.from_buffer_copy(job._device)
job._device.kind, job._device.pci = ferry._library.FERRY_GPU, b"1"

class OnlyDlpack:
    def __init__(self, array):
        self.array = array
    def __dlpack_device__(self):
        return 2, 1
    def __dlpack__(self):
        return ferry._dlpack.relabel(self.array.__dlpack__(), (2, 1))
"""


@test
def a_guests_job_leaves_the_callers_context():
    program = gpu_program("callers_gpu.c", "-Wl,--wrap=ferry_job_share_devices")
    assert run(program, env=other_cuda(gpus="ab")).stdout == "taken\ngiven back\n"


@test
def python_leaves_the_callers_context_and_flags():
    need(BUILT_FOR == "emulated", "emulated devices")
    run_script(AS_IF_ON_A_GPU + """
assert state() == (123, 0, 1), state()
u = solver.solve(OnlyDlpack(f)).u
assert state() == (123, 0, 1), state()
np.asarray(u.copy())
del u
assert state() == (123, 0, 1), state()
""", env=other_cuda(gpus="ab"))


@test
def a_simulation_takes_and_gives_arrays_on_a_gpu():
    need(BUILT_FOR == "emulated", "emulated devices")
    simulations.run_script(AS_IF_ON_A_GPU + """
sim = simulation(HEAT, (5, 7), device=0)
sim["u"] = OnlyDlpack(f)
view = ferry._dlpack.Borrowed("u", sim["u"])
sim.advance(1)
assert view.__cuda_array_interface__ == sim["u"].__cuda_array_interface__
assert state() == (123, 0, 1), state()
before = np.asarray(sim["u"])
sim["u"] = OnlyDlpack(sim["u"]._as_if_on_host()[::-1])
try:
    sim["u"] = OnlyDlpack(np.where(f > 0.9, np.inf, f))
    sys.exit("no error")
except ferry.InputError:
    assert np.array_equal(sim["u"], before[::-1]) and np.array_equal(before[0], f[0])
solver.solve(f, out=sim["u"], initial=0)
assert np.array_equal(sim["u"], expected)
""", env=other_cuda(gpus="ab"))


@test
def pythons_solver_takes_any_librarys_array_on_a_gpu():
    need(BUILT_FOR == "emulated", "emulated devices")
    run_script(AS_IF_ON_A_GPU + """
for source in f, f.astype("f8"), np.asfortranarray(f), np.repeat(f, 2, 1)[:, ::2]:
    u = solver.solve(OnlyDlpack(source)).u
    assert isinstance(u, ferry.Array) and np.array_equal(u, expected)
assert u.__dlpack_device__() == (2, 1) and u.__cuda_array_interface__["shape"] == (5, 7)
assert hasattr(ferry._dlpack.Borrowed("u", u), "__cuda_array_interface__")
for dtype in "f4", "f8":
    out = np.zeros((7, 5), dtype).T
    solver.solve(f, out=OnlyDlpack(out))
    assert np.array_equal(out, expected.astype(dtype))
assert np.array_equal(solver.solve(OnlyDlpack(np.array(2.0))).u, solver.solve(2).u)
try:
    solver.solve(OnlyDlpack(f.astype("i4")))
    sys.exit("no error")
except ferry.InputError as problem:
    assert "int32" in str(problem)
""", env=other_cuda(gpus="ab"))


@test
def configure_has_found_how_to_link_device_code_in_parts():
    """Otherwise the library would still link, but take many times as long."""
    need(BUILT_FOR == "nvptx", "a build for NVIDIA GPUs")
    assert "\nPRELINK_TRUE=''" in (BUILD / "config.log").read_text()


@test
def python_links_and_loads_a_stencil_for_nvidia():
    need(BUILT_FOR == "nvptx", "a build for NVIDIA GPUs")
    example = (SOURCE / "tests/consumers/simulate.py").read_text()
    simulations.run_script(f"""
for name in "Simulation", "solve":
    setattr(ferry, name, functools.partial(getattr(ferry, name), device={DEVICE!r}))
{example}""")


def halo(*options, env):
    need(backend() == "emulated", "emulated devices")
    row = report(*SMALL, *options, ranks=2, env=env)["results"][0]
    assert row["verified"]
    return row["halo"]


@cases([(OPEN_MPI_4, 1, "staged"), (OPEN_MPI_5, 1, "direct"), (OPEN_MPI_5, 0, "staged"),
        ("MPICH Version:\t4.2.1", 1, "direct"), ("MVAPICH2 Version : 2.3.7", 1, "staged"),
        (CRAY, 1, "direct"), (CRAY, 0, "staged")])
def messages_are_direct_only_if_mpis_answer_is_about_this_run(version, answer, path):
    env = {**other_mpi(version=version, cuda=int(answer and version != CRAY)),
           "MPICH_GPU_SUPPORT_ENABLED": str(answer)}
    assert halo(env={**env, **TWO_NODES}) == path


@test
def the_option_needs_only_mpis_word_and_overrides_the_setting():
    env = {**other_mpi(version=OPEN_MPI_4, cuda=1), "FERRY_MESSAGES": "staged"}
    assert halo("--halo", "direct", env=env) == "direct"
    assert halo("--halo", "staged", env={"FERRY_MESSAGES": "direct"}) == "staged"


@test
def the_setting_overrides_mpis_answer():
    aware = other_mpi(version=OPEN_MPI_5, cuda=1)
    assert halo(env={**aware, "FERRY_MESSAGES": "staged"}) == "staged"
    assert halo(env={"FERRY_MESSAGES": "direct"}) == "direct"


@test
def one_ranks_setting_stages_the_messages_of_a_measuring_program():
    script = f'[ {RANK} = 0 ] || export FERRY_MESSAGES=staged; exec "$@"'
    rows = report("ferry-bandwidth", "--link", "rank", "--size", 77, "--device", "host", ranks=2,
                  wrapper=["sh", "-c", script, "sh"])["results"]
    assert [row["name"] for row in rows] == ["staged"]


@cases(["ferry-poisson", "ferry-check"])
def a_bad_setting_is_exit_2(program):
    refuses(program, saying=["FERRY_MESSAGES", "'on'"], env={"FERRY_MESSAGES": "on"}, ranks=2)


main()
