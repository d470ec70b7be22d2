"""How ferry.Simulation compiles a stencil, and keeps the result."""
import os
import shutil
from pathlib import Path

import numpy as np

from bindings import raises
from harness import finish, main, need, start, test
from simulations import FLAGS, package, run_script, script, simulation
from stand_ins import stand_in

CODE = """#define STENCIL_AXES 1
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#define STENCIL_SIDES "periodic"
#include <ferry/stencil.h>
#include "my gain.h"
static void update(const point *p, next_values *next) { next->u = GAIN * AT(u, -1); }
static void start(const point *p, start_values *first) { first->u = p->x; }
"""
USE = "sim = simulation('model/s.c', 4)\nsim.advance(1)\nprint(np.asarray(sim['u'])[0])"


def own_cache():
    os.environ["XDG_CACHE_HOME"] = str(Path("cache").resolve())
    Path("model").mkdir()
    Path("model/s.c").write_text(CODE)
    Path("model/my gain.h").write_text("#ifndef GAIN\n#define GAIN 2\n#endif\n")


def libraries():
    return {path: path.stat().st_ino for path in Path("cache").glob("ferry/stencils/*.so")}


def gain(stencil="model/s.c", **keywords):
    sim = simulation(stencil, 4, **keywords)
    sim.advance(1)
    return np.asarray(sim["u"])[0] / 3


@test
def the_key_has_the_code_its_includes_and_the_flags():
    own_cache()
    assert gain() == 2
    first = libraries()
    shutil.copytree("model", "moved")
    assert gain("moved/s.c") == 2 and libraries() == first
    Path("moved/my gain.h").write_text("#define GAIN 5\n")
    assert (gain("moved/s.c"), gain(), len(libraries())) == (5, 2, 2)
    assert gain(flags=FLAGS + " -DGAIN=7") == 7
    os.chdir("moved")
    assert gain(CODE.replace("GAIN *", "-GAIN *")) == -5


@test
def a_table_at_file_scope_is_compiled_and_kept():
    own_cache()
    header = "static const real gains[] = {{{}, 1}};\n#define GAIN gains[p->x % 2]\n"
    Path("model/my gain.h").write_text(header.format(4))
    assert gain() == 4
    first = libraries()
    assert gain() == 4 and libraries() == first != {}
    Path("model/my gain.h").write_text(header.format(6))
    assert gain() == 6


@test
def processes_that_start_at_once_compile_once_and_later_ones_need_no_compiler():
    own_cache()
    compiler = package()._compiler.configured("compiler")[0]
    need("/" not in compiler, "a compiler from the PATH")
    stand_in(compiler, f'echo "$@" >>asked; exec {shutil.which(compiler)} "$@"')
    env = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}
    command = script(USE)
    for process in [start(*command, as_typed=True, env=env) for _ in range(3)]:
        assert finish(process).stdout == "6.0\n"
    assert Path("asked").read_text().split().count("-shared") == 1
    assert not list(Path("cache").glob("ferry/stencils/tmp-*"))
    ssh = Path(stand_in("ssh", "exit 1"))  # Open MPI wants to find one
    Path("bin", compiler).unlink()
    assert run_script(USE, env={"PATH": str(ssh.parent)}).stdout == "6.0\n"

    (library,), (listing,) = libraries(), Path("cache").glob("ferry/stencils/*.json")
    whole = library.read_bytes()
    for path, damaged in [(library, whole[:len(whole) // 2]), (listing, b"[7, {"),
                          (library, whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:])]:
        library.write_bytes(whole)
        saved = path.read_bytes()
        path.write_bytes(damaged)
        said = run_script(USE, env={"PATH": str(ssh.parent)}, status=1).stderr
        assert "not in the cache" in said and "ferry.compile_stencil" in said
        path.write_bytes(saved)
    library.write_bytes(b"")
    package().compile_stencil("model/s.c", FLAGS)
    assert run_script(USE, env={"PATH": str(ssh.parent)}).stdout == "6.0\n"


@test
def a_cache_that_cannot_be_written_only_costs_time():
    own_cache()
    Path("cache").write_text("a file")
    assert gain() == 2


@test
def a_compile_error_shows_the_users_line():
    own_cache()
    ferry, wrong = package(), CODE.replace("GAIN *", "gane *")
    Path("model/s.c").write_text(wrong)
    with raises(ferry.CompileError, "model/s.c:7:", "next->u = gane * AT"):
        gain()
    with raises(ferry.CompileError, "<stencil>:6:", "my gain.h"):
        gain(CODE)
    with raises(ferry.InputError, "cannot read", "none.c"):
        gain("none.c")
    assert not libraries()


main()
