"""configure refuses the set-ups that would build and then fail."""
import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILT_FOR, SOURCE, main, need, test


def refusal(*arguments):
    need(not (SOURCE / "config.status").exists(), "a build outside the source tree")
    result = subprocess.run([SOURCE / "configure", *arguments], capture_output=True, text=True)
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


main()
