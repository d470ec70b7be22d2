"""What follows the last release's manual keeps working: see data/release-0.2.0/README.md."""
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness import (BUILD, BUILT_FOR, MPIEXEC, SOURCE, backend, built_with, cases, fault, main,
                     module, need, on_gpu, run)
from installed import QUICK_CFLAGS, copy_of, install, make

RELEASE = SOURCE / "tests/data/release-0.2.0"
INPUTS = SOURCE / "tests/data/release-0.1.0/files"
RECORD = json.loads((RELEASE / "commands.json").read_text())
TYPES = {"int": [int], "real": [float, int], "text": [str], "flag": [bool], "list": [list],
         "object": [dict]}
NEEDS = {
    "a device": lambda: backend() != "host",
    "the build's own back end": lambda: backend() == BUILT_FOR,
    "an offload build": lambda: BUILT_FOR != "host",
    "an MPI launcher": lambda: MPIEXEC,
    "managed memory": lambda: backend() != "amdgcn",
    "a maths library on the device": lambda: BUILT_FOR != "amdgcn",
    "HDF5": lambda: built_with("HDF5"),
    "netCDF": lambda: built_with("NETCDF"),
    "libpng": lambda: built_with("LIBPNG"),
    "Matplotlib": lambda: module("matplotlib"),
    "h5py": lambda: module("h5py"),
    "a library without a sanitizer": lambda: "sanitize" not in os.environ["FERRY_CFLAGS"],
    **{tool: functools.partial(shutil.which, tool) for tool in ("cmake", "g++", "gfortran")},
}

# Each script in manual/: what it prints, and what it needs.
SESSIONS = {
    "readme": (r"(?m)^0\.044", "netCDF", "h5py", "Matplotlib"),
    "library": ("499999500000",),
    "cmake": ("499999500000", "cmake"),
    "porting": ("",),
    "grids": ("",),
    "checkpoint": ("",),
    "solver": ("the middle is 0.0737",),
    "fortran": ("the middle is 0.0737", "gfortran"),
    "python": ("",),
    "fragments": ("", "g++"),
    "poisson-inclusion": ("flux", "libpng"),
    "poisson-stretched": ("",),
    "poisson-axisymmetric": ("",),
    "poisson-restart": ("",),
}


def need_all(names):
    for what in names:
        need(NEEDS[what](), what)


@cases(sorted(path.stem for path in (RELEASE / "manual").glob("*.sh")))
def a_released_program_of_the_manual_runs(name):
    printed, *needs = SESSIONS[name]
    need_all(["the build's own back end", "an MPI launcher", "a library without a sanitizer",
              *needs])
    shutil.copytree(RELEASE / "manual", ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    Path().chmod(0o700)  # the source may be read-only
    prefix, python = install(), shlex.quote(sys.executable)
    env = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}", "PREFIX": str(prefix),
           "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "PYTHONPATH": f"{prefix}/lib/python"}
    script = f"""mpiexec() {{ command {shlex.join(MPIEXEC)} "$@"; }}
                 python3() {{ {python} -B "$@"; }}
                 ferry-plot() {{ python3 "$PREFIX/bin/ferry-plot" "$@"; }}
                 . ./{name}.sh"""
    result = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True,
                            stdin=subprocess.DEVNULL, timeout=300)
    assert result.returncode == 0 and re.search(printed, result.stdout), result


@functools.lru_cache(maxsize=None)
def path_of(name):
    """TEMPLATE or TEMPLATE/EXAMPLE is that file of the release, built in today's template."""
    if name.startswith("ferry-"):
        return name
    template, _, example = name.partition("/")
    if template == "template-solver":
        own, program, released = f"{example}.c", example, f"{example}.c"
    else:
        own, program = ("stencil.c", "stencil") if "stencil" in template else ("kernel.c", "loop")
        released = f"examples/{example}.c" if example else own
    folder = copy_of(template, {own: (RELEASE / template / released).read_text()})
    make(folder, f"CFLAGS={QUICK_CFLAGS}", program)
    return str(folder / program)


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
    path = path_of(name)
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


def expanded(word):
    if word in RECORD["commands"]:
        return path_of(word)
    return {"BINDIR": BUILD, "MPIEXEC": shlex.join(MPIEXEC)}.get(word, word)


def outcome(path, command):
    """Runs it beside the stored files, and checks its exit code. Returns stdout and all objects."""
    for name in set(os.listdir(INPUTS)) & set(re.split("[ :]", command["run"])):
        shutil.copyfile(INPUTS / name, name)
    if "after" in command:
        earlier, *arguments = command["after"].split()
        call(path_of(earlier), *arguments)
    arguments = list(map(expanded, command["run"].split()))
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
    need_all(command.get("needs", []))
    promised = {**command.get("json", {}), **(command.get("json on a GPU", {}) if on_gpu() else {})}
    path = path_of(name)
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
    if "answer" in command:  # not bits: some come from the C library's sin or exp
        found, expected = np.load("answer.npy"), np.load(RELEASE / "answers" / command["answer"])
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * abs(expected).max())


main()
