"""The layout of docs/architecture.md: includes and calls point one way, and form no circle."""
import graphlib
import re
import shutil
import subprocess
from collections import defaultdict

from harness import BUILD, SOURCE, main, need, test

LAYERS = ["src/base", "src/device", "src/job", "src/files", "src/program", "src/pipeline",
          "src/grid", "src/stencil", "src/solver", "src/run", "src/bindings", "apps/common"]
INSTALLED = {"src/base": "chunks error random timer version", "src/device": "buffer device",
             "src/job": "job options", "src/files": "array_file", "src/program": "progress report",
             "src/pipeline": "pipeline", "src/grid": "checkpoint grid",
             "src/stencil": "stencil", "src/solver": "poisson",
             "src/run": "loop run simulation"}
SOURCES = sorted(path.relative_to(SOURCE) for top in ("src", "apps")
                 for path in (SOURCE / top).rglob("*")
                 if path.suffix in (".c", ".h", ".inc") and path.name != "config.h")


def folder_of(path):
    """An installed header counts as part of the layer that it declares."""
    if path.parts[1] == "ferry":
        layer, = (layer for layer, names in INSTALLED.items()
                  if path.parts[2].removesuffix(".h") in names.split())
        return layer
    return "/".join(path.parts[:2])


def may_use(user, used):
    order = LAYERS + [folder_of(user)]
    return folder_of(used) in order[:order.index(folder_of(user)) + 1]


def is_main(path):
    return path.parts[2].endswith("_main")


def may_include(user, header):
    shared = 3 if is_main(user) else 2
    if header.parts[:shared] == user.parts[:shared] or header.parts[1] == "ferry":
        return may_use(user, header)
    if user.parts[1] == "ferry" or user.parts[1].startswith("template") or is_main(user):
        return False
    if user.parts[:2] == ("apps", "poisson"):
        return header.parts[1] == "common"
    return may_use(user, header) and header.name != "state.h"


def includes_of(path):
    for quoted, installed in re.findall(r'(?m)^#include (?:"(.*)"|<(ferry/.*)>)',
                                        (SOURCE / path).read_text()):
        name = quoted or installed
        if name != "base/config.h":  # made by configure
            places = [SOURCE / path.parent, SOURCE / "src", SOURCE / "apps",
                      (SOURCE / path).parent.parent, SOURCE / "src/ferry"]
            found = next(place / name for place in places if (place / name).exists())
            yield found.resolve().relative_to(SOURCE.resolve())


def calls_between_files():
    """From the objects, so that one header per folder hides nothing."""
    need(shutil.which("nm"), "nm")
    defined, wanted = defaultdict(set), defaultdict(set)
    for source in (path for path in SOURCES if path.suffix == ".c"):
        folder = BUILD / source.parent
        for built in [*folder.glob(source.stem + ".o"), *folder.glob(f"*-{source.stem}.o")]:
            for line in subprocess.check_output(["nm", "-gP", built], text=True).splitlines():
                name, kind = line.split()[:2]
                if kind == "U":
                    wanted[source].add(name)
                elif kind in "BDRT":
                    defined[name].add(source)
    assert len(wanted) > 100
    return {user: {used for name in names for used in defined[name]
                   if folder_of(used) in [folder_of(user), *LAYERS]}
            for user, names in wanted.items()}


@test
def no_file_lies_loose_in_src():
    assert not [path for path in SOURCES if len(path.parts) < 3]
    assert {folder_of(path) for path in SOURCES if path.parts[0] == "src"} <= set(LAYERS)


@test
def includes_point_one_way():
    includes = {path: set(includes_of(path)) for path in SOURCES}
    wrong = [f"{path} includes {header}" for path in SOURCES for header in includes[path]
             if not may_include(path, header)]
    assert not wrong, wrong
    graphlib.TopologicalSorter(includes).prepare()


@test
def calls_point_one_way():
    calls = calls_between_files()
    wrong = [f"{user} uses {used}" for user in calls for used in calls[user]
             if not may_use(user, used)]
    assert not wrong, wrong
    graphlib.TopologicalSorter(calls).prepare()


@test
def the_rule_refuses_what_it_should():
    path = type(SOURCES[0])
    for user, header in [("src/base/a.c", "src/job/job.h"), ("src/base/a.c", "src/ferry/job.h"),
                         ("apps/check/a.c", "src/job/state.h"), ("apps/check/a.c", "apps/info/b.h"),
                         ("apps/template/a.c", "src/base/base.h"),
                         ("src/run/loop_main/a.c", "src/run/state.h"),
                         ("apps/poisson/a.c", "src/solver/state.h"),
                         ("src/ferry/job.h", "src/base/base.h")]:
        assert not may_include(path(user), path(header)), (user, header)


main()
