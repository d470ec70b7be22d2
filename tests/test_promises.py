"""What was written against release 0.1.0 keeps working: see data/release-0.1.0/README.md."""
import functools
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from harness import (BUILD, BUILT_FOR, MPIEXEC, SOURCE, backend, built_with, cases, fault, main,
                     module, need, on_gpu, report, run)
from installed import build, install, make, template_files

RELEASE = SOURCE / "tests/data/release-0.1.0"
RECORD = json.loads((RELEASE / "commands.json").read_text())
TEMPLATES = ("template", "template-plain", "template/filter", "template/options", "template/rows")
TYPES = {"int": [int], "real": [float, int], "text": [str], "flag": [bool], "list": [list],
         "object": [dict]}
NEEDS = {
    "a device": lambda: backend() != "host",
    "the build's own back end": lambda: backend() == BUILT_FOR,
    "an offload build": lambda: BUILT_FOR != "host",
    "an MPI launcher": lambda: MPIEXEC,
    "managed memory": lambda: backend() != "amdgcn",
    "HDF5": lambda: built_with("HDF5"),
    "libpng": lambda: built_with("LIBPNG"),
    "Matplotlib": lambda: module("matplotlib"),
}


@functools.lru_cache(maxsize=None)
def template(name, folder=RELEASE):
    base, _, example = name.partition("/")
    need(BUILT_FOR != "amdgcn" or example in ("", "filter"), "a maths library on the device")
    return build(template_files(folder / base, example))


@functools.lru_cache(maxsize=None)
def program(name):
    return build({name: (RELEASE / "programs" / name).read_text(),
                  "Makefile": (RELEASE / "template/Makefile").read_text()})


@cases(TEMPLATES)
def a_released_template_builds_and_passes_its_check(name):
    make(Path(template(name)).parent, "check",
         "ARGS=--device host" if backend() != BUILT_FOR else "ARGS=")


@cases([("library.c", [{"name": "sum", "value": 499999500000}]), ("porting.c", None)])
def a_released_program_of_the_manual_runs(name, rows):
    output = run(program(name), "--json", ranks=2).stdout
    assert (json.loads(output)["results"] if output else None) == rows


@cases([(1, "Ferry starts MPI"), (3, "Ferry starts MPI"), (2, "the program starts MPI")])
def a_released_program_uses_the_whole_interface(ranks, who):
    env = {"DEVICE": "auto" if backend() == BUILT_FOR else "host",
           **({"OWN_MPI": "1"} if "program" in who else {})}
    document = report(program("interface.c"), ranks=ranks, env=env)
    assert (document["program"], document["ranks"]) == ("interface", ranks)
    assert document["results"][0] == {"name": "cells", "count": 1, "real": 0.5, "nan": None,
                                      "flag": True, "text": "t"}
    assert document["results"][1]["name"] == "stages" and document["remarks"][0] == "remark 1"


def paths(name):
    """Scripts must work with a template that was copied then, and with one that is copied now."""
    if name in TEMPLATES:
        return [template(name), template(name, install() / "share/ferry")]
    return [name]


def call(path, *arguments, **options):
    if path == "ferry-scaling":
        arguments = ("--device", "host") * (backend() != BUILT_FOR) + arguments
    if path in ("ferry-scaling", "ferry-plot"):
        options.update(wrapper=[sys.executable, "-B"], as_typed=True)
    return run(path, *arguments, **options)


def words_of(text):
    return set(re.split(r"[^\w-]+", text))


@cases(RECORD["options"])
def every_option_and_choice_is_in_the_help_and_in_a_command(name):
    typed = [command["run"] for command in RECORD["commands"][name]]
    for path in paths(name):
        entries = re.split(r"\n  (?=\S)|\n\n", call(path, "--help").stdout)
        for option, choices in RECORD["options"][name].items():
            declared = rf"(-\S+( \w+)?, )?{option}[\s,]"
            assert any(re.match(declared, entry) and set(choices.split()) <= words_of(entry)
                       for entry in entries), f"{path} --help lacks {option} {choices}"
            before = rf"(?:^| ){option}(?=[ =]|$)[ =]?" if option[0] == "-" else "^"
            values = [value for line in typed for value in re.findall(before + r"(?=(\S*))", line)]
            assert values and set(choices.split()) <= words_of(" ".join(values)), option


def objects_in(value, place):
    """Yields each JSON object with its place, such as /results/triad. Rows go by their names."""
    if isinstance(value, dict):
        yield place or "/", value
        for key, member in value.items():
            yield from objects_in(member, f"{place}/{key}")
    elif isinstance(value, list):
        for item in value:
            named = isinstance(item, dict) and "name" in item and place != "/devices"
            yield from objects_in(item, f"{place}/{item['name']}" if named else place)


def outcome(path, command):
    """Runs it beside the stored files, and checks its exit code. Returns stdout and all objects."""
    for what in command.get("needs", []):
        need(NEEDS[what](), what)
    for name in command.get("writes", []):
        Path(name).unlink(missing_ok=True)
    for name in set(os.listdir(RELEASE / "files")) & set(re.split("[ :]", command["run"])):
        shutil.copyfile(RELEASE / "files" / name, name)
    arguments = [{"BINDIR": BUILD, "MPIEXEC": shlex.join(MPIEXEC)}.get(word, word)
                 for word in command["run"].split()]
    env = fault(command["fault"]) if "fault" in command else command.get("env")
    output = call(path, *arguments, ranks=command.get("ranks", 1), env=env,
                  status=command["exit"], as_typed="OMP_TARGET_OFFLOAD" in (env or {})).stdout
    objects = []
    if "--json" in arguments and output:
        document = json.loads(output)
        # ferry-stream --list names its rows for the devices.
        objects = [(place.replace(document["devices"][0]["name"], "MODEL"), found)
                   for place, found in objects_in(document, "")]
    for name in command.get("writes", []):
        assert Path(name).stat().st_size
        if name.endswith(".json"):
            objects += objects_in(json.loads(Path(name).read_text()), name)
    return output, objects


def assert_has_keys(found, keys, place):
    for key, kind in (pair.split(":") for pair in keys.split()):
        assert key in found, f"{place} has lost {key}"
        allowed = TYPES[kind.rstrip("?")] + [type(None)] * kind.endswith("?")
        assert type(found[key]) in allowed, f"{place}/{key} was {kind}, and is {found[key]!r}"


@cases((name, command["run"]) for name, commands in RECORD["commands"].items()
       for command in commands)
def a_command_has_its_exit_code_and_keys(name, typed):
    command, = (command for command in RECORD["commands"][name] if command["run"] == typed)
    promised = {**command.get("json", {}), **(command.get("json on a GPU", {}) if on_gpu() else {})}
    for path in paths(name):
        output, objects = outcome(path, command)
        for keys, places in promised.items():
            for place in places.split():
                there = [found for where, found in objects if where == place]
                assert there, f"{path} has lost {place}"
                for found in there:
                    assert_has_keys(found, RECORD["keys"][keys], place)
        if "csv" in command:
            assert set(command["csv"].split(",")) <= set(output.split("\n")[0].split(",")), output
        assert re.search(command.get("prints", ""), output), output


main()
