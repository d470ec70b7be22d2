"""A Spack recipe for Ferry. UNTRIED: it has never been run under Spack.

Copy it to packages/ferry/package.py in a repository of your own. Then, in Ferry's source folder:

    spack dev-build ferry@0.2.0 +cuda cuda_arch=90 %clang@19
"""
from spack.package import (AutotoolsPackage, CudaPackage, EnvironmentModifications, conflicts,
                           depends_on, requires, variant, version)


class Ferry(AutotoolsPackage, CudaPackage):
    """Moves data to GPUs and computes on it, with OpenMP offload and MPI."""

    version("0.2.0")  # with no address to fetch it from, it is for dev-build

    variant("hdf5", default=True, description="Read and write HDF5 and netCDF-4 files")
    variant("hwloc", default=True, description="Place ranks near their GPUs")
    variant("libpng", default=True, description="Write pictures")
    variant("python", default=True, description="Set up the Python package")

    for tool in ("c", "autoconf", "automake", "pkgconfig"):
        depends_on(tool, type="build")
    depends_on("mpi@3:")
    depends_on("jansson")
    for library in ("hdf5", "hwloc", "libpng"):
        depends_on(library, when="+" + library)
    depends_on("python@3.9:", when="+python", type="run")
    depends_on("py-numpy@1.21:", when="+python", type="run")

    requires("%clang@18:", when="+cuda", msg="offload needs Clang with its OpenMP runtime")
    conflicts("^cuda@13:", when="%clang@:20", msg="this Clang cannot load CUDA 13's binaries")
    conflicts("cuda_arch=none", when="+cuda", msg="name the GPUs with cuda_arch")

    def configure_args(self) -> list[str]:
        arguments = [f"MPICC={self.spec['mpi'].mpicc}", "HELP2MAN=no", "NVCC=false"]
        for library in ("hdf5", "hwloc", "libpng"):
            arguments += self.with_or_without(library)
        if not self.spec.satisfies("+cuda"):
            return arguments + ["--with-offload=host"]
        gpus = ",".join("sm_" + number for number in self.spec.variants["cuda_arch"].value)
        return arguments + ["--with-offload=nvptx", f"--with-gpu-arch={gpus}",
                            f"--with-cuda={self.spec['cuda'].prefix}"]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        if self.spec.satisfies("+python"):
            env.prepend_path("PYTHONPATH", self.prefix.lib.python)
