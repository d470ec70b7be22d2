"""The Fortran module, as it is installed, with programs that gfortran links."""
import functools
import re
import shutil
from pathlib import Path

import numpy as np

from bindings import (DEVICE, check_layouts, configured, manuals_blocks, need_plain_library, output,
                      solver_flags)
from finite_volumes import Equations, command, solve
from harness import BUILT_FOR, SOURCE, backend, cases, main, need, run, test
from installed import SCRATCH, install

STRICT = ["-std=f2008", "-Wall", "-Wextra", "-Werror", "-fcheck=all"]
WHERE = [DEVICE] if DEVICE else []


def fortran(*arguments):
    """By the Fortran wrapper of Ferry's MPI."""
    need_plain_library()
    wrapper = re.sub("mpicc(?=[^/]*$)", "mpif90", configured("MPICC_PATH"))
    need("mpif90" in wrapper and shutil.which(wrapper) and shutil.which("gfortran")
         and "GNU Fortran" in output(wrapper, "--version"), "MPI's wrapper of gfortran")
    output(wrapper, "-J", SCRATCH.name, *arguments)


@functools.lru_cache(maxsize=None)
def module():
    fortran(*STRICT, "-c", *solver_flags("--variable=fortran_source"), "-o", SCRATCH.name + "/f.o")
    return SCRATCH.name + "/f.o"


def program(source, *flags):
    fortran(*flags, source, module(), *solver_flags("--libs"), "-o", "program")
    return "./program"


@test
def the_types_and_constants_are_the_headers():
    text = (SOURCE / "src/bindings/fortran/ferry.f90").read_text().partition("end module")[0]
    types = {name: re.findall(r"(?:::|,) (\w+)", re.sub(r"\(.*?\)", "", body)) for name, body
             in re.findall(r"(?s)type, bind\(c\) :: c_(\w+).*?\n(.*?)end type", text)}
    lines = [f"type(c_{name}), target :: {name}" for name in types]
    for name, members in types.items():
        lines += [f"print *, c_sizeof({name})"] + [
            f"print *, loc({name}%{member}) - loc({name}), &\nsizeof({name}%{member})"
            for member in members]
    Path("layouts.f90").write_text("use ferry_c\n" + "\n".join(lines) + "\nend\n")
    numbers = map(int, run(program("layouts.f90"), as_typed=True).stdout.split())
    check_layouts({"ferry_" + name: (next(numbers), {member: (next(numbers), next(numbers))
                                                     for member in members})
                   for name, members in types.items()},
                  dict(re.findall(r"(FERRY_\w+) = (\d+)", text)) | {"FERRY_OK": 0})


@test
def no_logical_is_shared_with_c():
    """ifx and nvfortran store .true. as 0xFF. gfortran cannot be made to, so its view is read."""
    need(shutil.which("gfortran"), "gfortran")
    in_c = output("gfortran", "-fsyntax-only", "-fc-prototypes",
                  SOURCE / "src/bindings/fortran/ferry.f90")
    assert "signed char on_host;" in in_c and "_Bool" not in in_c, in_c


@cases([(1, "-fno-openmp"), (2, "-fopenmp")])
def the_example_has_the_known_values(ranks, flag):
    example = program(install() / "share/ferry/fortran/layers.f90", flag, *STRICT,
                      "-ffpe-trap=invalid,zero,overflow")
    said = run(example, *WHERE, ranks=ranks, as_typed=True).stdout
    flow = 1 / (0.5 + 0.5 / 100) * (8 / 32) * (12 / 32)
    assert said == f"the layers meet at u = {100 / 101:.6f}, and the flow is {flow:.6f}\n"


def write_problem(shape, kind):
    draw, axes = np.random.default_rng(len(shape)), len(shape)
    f, shift, initial = draw.random((3, *shape)).astype(kind)
    fixed = (draw.random(shape) < 0.05).astype(kind)
    k = draw.uniform(1, 9, np.add(shape, 1)).astype(kind)
    Path("inputs").write_bytes(b"".join(array.tobytes()
                                        for array in (f[..., ::-1], shift, fixed, initial, k)))
    faces = [k[tuple(slice(size + (a == axes - 1 - axis)) for a, size in enumerate(shape))]
             for axis in range(axes)]
    faces = [faces[0], 2 * faces[1], *(np.full_like(z, 3) for z in faces[2:])]
    bc = ["robin:2.5", "dirichlet", "neumann", "dirichlet", "periodic", "periodic"]
    return Equations(command(source=f, shift=shift, fixed=fixed, initial=initial, faces=faces,
                             centring="cell", spacing=[0.1, 0.2, 0.15][:axes], bc=bc[:2 * axes],
                             west=0.5, south=initial[..., 0, :]), shape)


@cases([(3, 8, 4), (2, 4, 2), (2, 8, 3), (3, 4, 1)])
def sections_and_ghosts_give_scipys_answer(axes, kind, ranks):
    mode = "alone" if ranks == 1 else "together"
    shape = (6, 8, 11)[-axes:]
    equations, u = write_problem(shape, f"f{kind}"), np.full(shape, np.nan)
    probe = program(SOURCE / "tests/helpers/fortran_probe.F90", f"-DAXES={axes}",
                    f"-DKIND_OF_REAL={kind}", "-ffree-line-length-none")
    assert not run(probe, mode, *WHERE, ranks=ranks, as_typed=True).stdout
    for rank in range(ranks):
        first, last, (converged,), fluxes, padded = np.split(
            np.fromfile(f"u-{rank}"), np.cumsum([axes, axes, 1, 2 * axes]))
        share = u[tuple(slice(int(low) - 1, int(high)) for low, high in zip(first, last))[::-1]]
        share[...] = padded.reshape(np.add(share.shape, [0, 2, 4][-axes:]))[..., 1:-1, 2:-2]
        assert converged and (padded == 77).sum() == padded.size - share.size
    slack = 1e-6 if kind == 8 else 1e-4
    np.testing.assert_allclose(u, equations.solution(), atol=slack)
    np.testing.assert_allclose(fluxes[2], equations.through(2, u).sum(), atol=slack)

    if mode == "together":
        lines = run(probe, "misfit", *WHERE, ranks=ranks, as_typed=True).stdout.splitlines()
        assert [line[:20] for line in lines] == ["2 u has shape (12, 9"] * ranks


@test
def the_manuals_program_runs():
    need(backend() == BUILT_FOR, "a device")
    Path("first.f90").write_text(manuals_blocks("fortran.md", "fortran")[0])
    assert "0.0737" in run(program("first.f90", *STRICT), as_typed=True).stdout


@test
def methods_coordinates_and_the_operator():
    x, f = np.geomspace(1, 5, 10), np.random.default_rng(0).random((7, 9))
    mask = 1.0 * (f > 0.9)
    np.concatenate([x, f.ravel(), mask.ravel()]).tofile("inputs")
    printed = run(program(SOURCE / "tests/helpers/fortran_operator.f90", *STRICT), *WHERE,
                  as_typed=True).stdout
    assert "fluxes has shape (10, 7), but this rank's subdomain has (9, 8)" in printed
    outputs = np.fromfile("outputs")
    for found, fixed in zip(outputs[:-f.size].reshape(3, -1), [0 * mask, 0 * mask, mask]):
        equations = Equations(command(source=f, coordinates=[x, 0.5], centring="cell", fixed=fixed),
                              f.shape)
        u = equations.solution()
        net = (equations.source - equations.imbalance(u))[fixed > 0].sum()
        assert np.allclose(found, np.concatenate([np.ravel(part) for part in (
            u, np.pad(f * (1 - fixed), 1), equations.face_fluxes(u, 0), equations.face_fluxes(u, 1),
            net, 0)]), 0, 1e-6)
    assert np.allclose(outputs[-f.size:], solve(command(source=f, bc="open"))[0].ravel())


main()
