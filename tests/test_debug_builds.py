"""Users' programs build for NVIDIA GPUs where Clang alone fails, as below -O2. None is run."""
import shlex
from pathlib import Path

from bindings import configured, manuals_blocks, output
from harness import BUILT_FOR, cases, main, need, test
from installed import copy_of, install, make


def need_nvidia():
    need(BUILT_FOR == "nvptx", "a build for NVIDIA GPUs")


def from_pkg_config(*options):
    return shlex.split(output("pkg-config", *options, install() / "lib/pkgconfig/ferry.pc"))


@cases([("template", "loop", "-g"), ("template-plain", "loop", "-O0"),
        ("template-stencil", "stencil", "-O1 -g")])
def a_template_builds(template, program, flags):
    need_nvidia()
    folder = copy_of(template, {})
    make(folder, f"CFLAGS={flags} -Werror")
    assert b"sm_" in (folder / program).read_bytes()


@test
def a_table_at_file_scope_links_for_two_kinds_of_gpu():
    need_nvidia()
    folder = copy_of("template-stencil", {"stencil.c": """
        #define STENCIL_AXES 1
        #define STENCIL_RADIUS 1
        #define STENCIL_FIELDS u
        #include <ferry/stencil.h>
        static const real gains[] = {0.5, 0.25, 2};
        static void update(const point *p, next_values *n) { n->u = gains[p->x % 3] * AT(u, 1); }
        static void start(const point *p, start_values *first) { first->u = 1; }
        """})
    make(folder, "CFLAGS=-O2 -Werror --offload-arch=sm_90,sm_80")
    assert all(name in (folder / "stencil").read_bytes() for name in (b"sm_80", b"sm_90"))


@cases([("-O0", True), ("-O3 -Og", True), ("-O2 -g", False), ("-O0 -Os", False)])
def only_a_build_below_o2_is_changed(flags, is_changed):
    need_nvidia()
    Path("empty.c").touch()
    steps = output("sh", "-c", '"$@" 2>&1', "sh", *from_pkg_config("--variable=cc"), "-###",
                   *flags.split(), "empty.c", *from_pkg_config("--cflags", "--libs"))
    host, device, *_ = [[word for word in shlex.split(step) if word.startswith("-O")][-1]
                        for step in steps.splitlines() if '"-cc1"' in step]
    assert host == flags.removesuffix(" -g").split()[-1], steps
    assert device == ("-O3" if is_changed else host), steps
    assert ("--opt-level=O3" in steps) <= is_changed, steps


@test
def cmakes_debug_type_builds_and_an_optimised_one_is_left_alone():
    need_nvidia()
    Path("CMakeLists.txt").write_text(manuals_blocks("library.md", "cmake")[0])
    Path("sum.c").write_text(manuals_blocks("library.md", "c")[0])
    options = [f"-DCMAKE_C_COMPILER={shlex.split(configured('CC'))[0]}",
               f"-DCMAKE_PREFIX_PATH={install()}", "-DCMAKE_C_FLAGS=-Werror", "-B", "build"]
    output("cmake", *options, "-DCMAKE_BUILD_TYPE=Debug")
    output("cmake", "--build", "build")
    assert b".debug_info" in Path("build/sum").read_bytes()
    output("cmake", *options, "-DCMAKE_BUILD_TYPE=RelWithDebInfo")
    for commands in ("flags.make", "link.txt"):
        text = Path("build/CMakeFiles/sum.dir", commands).read_text()
        assert "-O2" in text and "O3" not in text, text


main()
