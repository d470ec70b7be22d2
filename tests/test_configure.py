"""configure refuses the set-ups that would build and then fail, and takes vendors' MPIs."""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILT_FOR, SOURCE, cases, main, need, test


def configure(*arguments, **variables):
    need(not (SOURCE / "config.status").exists(), "a build outside the source tree")
    return subprocess.run([SOURCE / "configure", *arguments], capture_output=True, text=True,
                          env={**os.environ, **variables})


def refusal(*arguments):
    result = configure(*arguments)
    assert result.returncode != 0, result.stdout
    return result.stderr


def stand_in(path, prints):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\necho '{prints}'\n")
    os.chmod(path, 0o755)
    return os.path.abspath(path)


@test
def a_toolkit_newer_than_the_compiler():
    need(BUILT_FOR != "host" and shutil.which("clang-19"), "an offload build and Clang 19")
    stand_in("cuda/bin/ptxas", "Cuda compilation tools, release 13.0, V13.0.88")
    message = refusal("CC=clang-19", "--with-cuda=cuda")
    assert "Clang 19 with CUDA 13" in message and "CUDA 12" in message and "Clang 21" in message


@test
def offload_with_gcc():
    need(shutil.which("gcc"), "GCC")
    assert "needs Clang" in refusal("CC=gcc", "--with-offload=emulated")


@test
def fast_math():
    assert "hide NaN" in refusal("CFLAGS=-Ofast")


@test
def a_launcher_of_another_mpi():
    need(shutil.which("mpicc.mpich"), "Debian's MPICH")
    launcher = stand_in("mpiexec", "mpirun (Open MPI) 5.0.3")
    assert "another MPI" in refusal("--with-offload=host", "MPICC=mpicc.mpich",
                                    "MPIEXEC=" + launcher)


@cases([({"CC": "no-such-cc"}, "C compiler cannot"), ({"MPICC": "false"}, "no working MPI"),
        ({"CC": "gcc", "HAS_GPU": "GPU 0"}, "nvptx: offload needs Clang")])
def pip_says_in_one_message_what_to_install(variables, reason):
    need(shutil.which("gcc"), "GCC")
    folder = Path(stand_in("bin/nvidia-smi", variables.get("HAS_GPU", ""))).parent
    result = subprocess.run(
        [sys.executable, "-B", "-c", "import ferry_build; ferry_build.build_wheel('.')"],
        capture_output=True, text=True,
        env={**os.environ, **variables, "PYTHONPATH": str(SOURCE / "src/bindings/pip"),
             "PATH": f"{folder}:{os.environ['PATH']}"})
    first, *rest = (result.stdout + result.stderr).splitlines()
    assert result.returncode == 1 and reason in first and "apt-get install" in rest[1], result
    assert os.listdir() == ["bin"]


def mpich_in(folder):
    """Debian's MPICH under another name, where no default path leads. Returns its two folders."""
    need(shutil.which("mpicc.mpich") and shutil.which("gcc"), "Debian's MPICH and GCC")
    shown = subprocess.check_output(["mpicc.mpich", "-show"], text=True)
    include, lib = Path(folder, "include").resolve(), Path(folder, "lib").resolve()
    lib.mkdir(parents=True)
    include.symlink_to(re.search(r"-I(\S+)", shown)[1])
    (lib / "libvendor_mpi.so").symlink_to(Path(re.search(r"-L(\S+)", shown)[1], "libmpich.so"))
    return include, lib


def libraries_of_a_program(wrapper, **variables):
    """Configures, and links a program with the flags that ferry.pc gives users."""
    result = configure("CC=gcc", "--with-offload=host", "--without-hdf5", "--without-hwloc",
                       "--without-libpng", "--without-libtiff", "--without-libzip",
                       "--disable-dependency-tracking", "MPICC=" + wrapper,
                       **variables)
    assert result.returncode == 0, result.stderr
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "./ferry.pc"], text=True)
    Path("a.c").write_text("#include <mpi.h>\nint main(void) { return MPI_Finalized(&(int){0}); }")
    subprocess.run(["gcc", "-Wl,--as-needed", "a.c", *flags.replace("-lferry", "").split()],
                   check=True)
    subprocess.run(["./a.out"], check=True)
    return subprocess.check_output(["ldd", "a.out"], text=True)


@test
def intels_wrapper_quotes_its_paths():
    include, lib = mpich_in("intel")
    wrapper = stand_in("intel/bin/mpiicx", f'icx "conftest.c" -I"{include}" -L"{lib}" -Xlinker '
                       f'--enable-new-dtags -Xlinker -rpath -Xlinker "{lib}" -lvendor_mpi -ldl')
    launcher = stand_in("intel/bin/mpiexec", "Intel(R) MPI Library for Linux* OS")
    assert "libmpich" in libraries_of_a_program(wrapper)
    assert f"mpiexec={launcher}\n" in Path("ferry.pc").read_text()


@cases([({"CRAY_ACCEL_TARGET": "nvidia80"}, True), ({"MPICH_GPU_SUPPORT_ENABLED": "1"}, True),
        ({"CRAY_ACCEL_TARGET": "host", "MPICH_GPU_SUPPORT_ENABLED": "0"}, False)])
def crays_transport_layer_is_linked_where_gpus_are_meant(variables, linked):
    include, lib = mpich_in("cray")
    wrapper = stand_in("cray/bin/mpicc", f"gcc conftest.c -I{include} -L{lib} -lvendor_mpi")
    gtl = Path("cray/gtl").resolve()
    gtl.mkdir()
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", gtl / "libmpi_gtl_cuda.so"],
                   input=b"int mpix_gtl_init;", check=True)
    libraries = libraries_of_a_program(wrapper, PE_MPICH_GTL_DIR_nvidia80=f"-L{gtl}",
                                       PE_MPICH_GTL_LIBS_nvidia80="-lmpi_gtl_cuda", **variables)
    assert (f"{gtl}/libmpi_gtl_cuda.so" in libraries) == linked, libraries


main()
