"""find_package(Ferry) for a project with kernels of its own. tests/release has the other kind."""
import re
import shlex
import shutil
from pathlib import Path

from bindings import configured, manuals_blocks, need_plain_library, output
from harness import BUILT_FOR, backend, main, need, report, test
from installed import install

START = "cmake_minimum_required(VERSION 3.19)\nproject(mine C)\n"


def configure(text, compiler, *options, status=0):
    need_plain_library()
    Path("my project").mkdir()
    Path("my project/CMakeLists.txt").write_text(text)
    Path("my project/sum.c").write_text(manuals_blocks("library.md", "c")[0])
    return output("cmake", "-S", "my project", "-B", "my build", f"-DCMAKE_C_COMPILER={compiler}",
                  f"-DCMAKE_PREFIX_PATH={install()}", *options, status=status)


def manuals_project():
    block, = manuals_blocks("library.md", "cmake")
    return block


@test
def the_manuals_project_runs_its_kernel_on_the_device():
    """In the second program, nothing but the target's flags can take a region off the host."""
    Path("where.c").write_text("""#include <omp.h>
int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  return on_host;
}
""")
    configure(manuals_project() + "add_executable(where ../where.c)\n"
              "target_link_libraries(where Ferry::kernels)\n", shlex.split(configured("CC"))[0])
    output("cmake", "--build", "my build")
    assert report("my build/sum", "--n", 1000, ranks=2)["results"][0]["value"] == 499500
    output(Path("my build/where").resolve(), status=backend() == "host")


@test
def another_compiler_is_named_where_it_matters():
    other = "gcc" if "Clang" in configured("FERRY_COMPILER") else "clang-19"
    need(shutil.which(other), other)
    Path("first.c").write_text(manuals_blocks("solver.md", "c")[0])
    configure(manuals_project() + "add_executable(first ../first.c)\n"
              "target_link_libraries(first Ferry::solver)\n", other)
    said = output("cmake", "--build", "my build", "--target", "sum", status=1)
    assert configured("FERRY_COMPILER") in said and "CMAKE_C_COMPILER is" in said, said
    output("cmake", "--build", "my build", "--target", "first")
    need(backend() == BUILT_FOR, "a device")
    assert "0.0737" in output(Path("my build/first").resolve())


@test
def another_mpi_is_refused():
    other = "mpicc.openmpi" if configured("FERRY_MPI_FAMILY") == "MPICH" else "mpicc.mpich"
    need(shutil.which(other) and shutil.which("gcc"), other)
    said = configure(START + "find_package(Ferry REQUIRED)\nfind_package(MPI REQUIRED)\n", "gcc",
                     f"-DMPI_C_COMPILER={shutil.which(other)}", status=1)
    assert "MPI_C_COMPILER" in said and configured("MPICC_PATH") in said, said


@test
def versions_and_components_are_judged():
    version = configured("PACKAGE_VERSION")
    requests = {"": 1, "0.1": 1, "99": 0, f"{version} EXACT": 1, "0.1 EXACT": 0,
                f"0.1...{version}": 1, f"0.1...<{version}": 0, "0.1...<0.2": 0, "98...99": 0,
                "COMPONENTS solver kernels": 1, "COMPONENTS solver nonsense": 0,
                "OPTIONAL_COMPONENTS nonsense": 1}
    calls = "".join(
        f'find_package(Ferry {request} QUIET)\nmessage(STATUS "[{request}] ${{Ferry_FOUND}}")\n'
        for request in requests)
    components = 'message(STATUS "${Ferry_solver_FOUND} ${Ferry_nonsense_FOUND}")'
    said = configure(START + calls + components, shlex.split(configured("CC"))[0])
    found = {request: int(flag) for request, flag in re.findall(r"-- \[(.*)\] (\d)", said)}
    assert found == requests and "-- TRUE FALSE" in said, said


@test
def an_unknown_component_is_named():
    said = configure(START + "find_package(Ferry REQUIRED COMPONENTS nonsense)\n",
                     shlex.split(configured("CC"))[0], status=1)
    assert 'no component "nonsense"' in said, said


main()
