"""A run leaves no file behind, although LLVM loads each emulated device's code from one."""
import os
import re
import shutil
import signal
from pathlib import Path

from bindings import configured, output, script, solver_flags
from harness import BUILD, BUILT_FOR, cases, finish, main, need, run, start, test
from installed import build, install
from jobs import wait_for

# The loader then names what it loads. /tmp itself is no guide, since others use it too.
TRACED = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": "loaded"}
SOLVE = ("ferry-poisson", "--nx", 20, "--ny", 20)


def emulated():
    need(BUILT_FOR == "emulated", "emulated devices")
    return TRACED


def assert_no_image_is_left(least=1):
    log = "".join(path.read_text() for path in Path().glob("loaded.*"))
    images = re.findall(r"file=(/\S+) .*dynamically loaded by \S*lib(?:LLVM|omptarget)", log)
    assert len(images) >= least, images
    assert not list(filter(os.path.exists, images)), images


@cases([("ferry-vecadd", 1), ("ferry-vecadd", 2), ("apps/template/loop", 1),
        ("apps/template-plain/loop", 1)])
def a_program_on_all_devices(program, ranks):
    run(str(BUILD / program), "--n", 1000, ranks=ranks, env=emulated())
    assert_no_image_is_left(4)


@test
def a_run_that_fails():
    run(*SOLVE, "--method", "jacobi", "--iterations", "1e15", "--time-limit", 0.01, status=5,
        env=emulated())
    assert_no_image_is_left()


@test
def a_run_that_is_killed():
    process = start(*SOLVE, "--method", "jacobi", "--iterations", "1e15", "--checkpoint", "c.ckpt",
                    "--checkpoint-every", 10, env=emulated())
    wait_for(Path("c.ckpt").exists)
    process.kill()
    finish(process, -signal.SIGKILL)
    assert_no_image_is_left()


@test
def a_users_regions_outside_any_job_and_their_own_temporary_file():
    """The name is LLVM's, so only the caller tells the two files apart."""
    env = emulated()
    program = build({"Makefile": (install() / "share/ferry/template-plain/Makefile").read_text(),
                     "main.c": """
        #include <ferry/timer.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          char name[] = "/tmp/tmpfile_XXXXXX";
          int count = 0;
          for (int device = 0; device < 4; device++)
          #pragma omp target device(device) map(count)
            count++;
          return count != 4 || ferry_now() < 0 || mkstemp(name) < 0 || puts(name) < 0;
        }"""})
    own = Path(run(program, env=env).stdout.strip())
    own.unlink()
    assert own.parent == Path("/tmp")
    assert_no_image_is_left(4)


@test
def python():
    env = emulated()
    run(*script("ferry.solve(np.ones((9, 9)))"), env=env)
    assert_no_image_is_left()


@test
def fortran():
    env = emulated()
    wrapper = configured("MPICC_PATH").replace("/mpicc", "/mpif90")
    need(shutil.which("gfortran") and "mpif90" in wrapper, "MPI's wrapper of gfortran")
    sources = install() / "share/ferry/fortran"
    output(wrapper, sources / "ferry.f90", sources / "layers.f90", "-o", "layers",
           *solver_flags("--libs"))
    run("./layers", env=env)
    assert_no_image_is_left()


main()
