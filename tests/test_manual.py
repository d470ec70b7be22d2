"""The manual: its tutorial runs, its messages and links exist, and it knows every option."""
import functools
import os
import re
import subprocess
import sys
from pathlib import Path

from harness import BUILD, BUILT_FOR, MPIEXEC, SOURCE, backend, cases, main, module, need, run, test
from stencils import program

PAGES = [SOURCE / "README.md", SOURCE / "CHANGELOG.md", SOURCE / "CONTRIBUTING.md",
         *sorted((SOURCE / "docs").glob("*.md"))]
PROGRAMS = ["ferry-" + name for name in
            "bandwidth check info ladder launch matmul poisson stream vecadd".split()]


def tutorial():
    """Each block of commands, and the lines that the text block right after it promises."""
    return re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?",
                      (SOURCE / "docs/tutorial.md").read_text(), re.S)


@cases(range(1, len(tutorial()) + 1))
def the_tutorials_commands_print_what_it_says(number):
    commands, promised = tutorial()[number - 1]
    need(backend() == BUILT_FOR != "host" and MPIEXEC, "a device, and an MPI launcher")
    if "ferry-plot" in commands:
        module("matplotlib")
    script = f'mpiexec() {{ command {os.environ["FERRY_MPIEXEC"]} "$@"; }}\n{commands}'
    result = subprocess.run(["bash", "-ec", script], capture_output=True, text=True,
                            env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
                            stdin=subprocess.DEVNULL)
    assert result.returncode == 0 and result.stdout, result.stderr
    printed = [line.split() for line in result.stdout.splitlines()]
    assert all(line.split() in printed for line in promised.splitlines()), result.stdout


@cases(re.findall(r"\(gallery/(\w+)", (SOURCE / "docs/gallery.md").read_text()))
def the_gallerys_commands_draw_its_pictures(name):
    """But after only a few steps."""
    need(backend() == BUILT_FOR and os.path.exists(program(name)), "a device, and the examples")
    module("matplotlib"), module("scipy")
    commands = re.search(rf"(?s)gallery/{name}\.png.*?```sh\n(.*?)```",
                         (SOURCE / "docs/gallery.md").read_text())[1]
    commands = re.sub(r"--until \S+", "--until 1e-4", re.sub(r"--steps \S+", "--steps 2", commands))
    os.symlink(Path(BUILD, "apps/template-stencil"), "examples")
    result = subprocess.run(["bash", "-ec", f'python3() {{ {sys.executable} "$@"; }}\n{commands}'],
                            env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
                            capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stderr
    assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")


@test
def the_manual_keeps_within_its_length():
    assert sum(len(page.read_text().split()) for page in [PAGES[0], *PAGES[3:]]) <= 32000


@functools.lru_cache(maxsize=None)
def all_source():
    paths = [path for folder in ("src", "apps", "m4", "scripts")
             for path in (SOURCE / folder).rglob("*")
             if path.is_file() and path.suffix in ("", ".c", ".m4", ".sh")]
    return re.sub(r'"\s*\n\s*"', "", "".join(path.read_text(errors="replace") for path in paths))


@test
def every_message_in_troubleshooting_is_one_that_ferry_prints():
    messages = re.findall(r"(?m)^\| `(.*?)` \|", (SOURCE / "docs/troubleshooting.md").read_text())
    assert len(messages) > 20
    assert not [part for message in messages for part in message.split("…")
                if part.strip() not in all_source()]


@test
def every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor


@test
def the_readmes_point_function_is_that_of_a_tested_example():
    shown, = re.findall(r"(?s)```c\n(.*?)```", PAGES[0].read_text())
    example = (SOURCE / "apps/template-stencil/examples/reaction.c").read_text()
    assert shown in re.sub(r"(?m)^/\*.*\*/\n", "", example)


@cases(PROGRAMS)
def the_manual_and_the_man_page_have_every_option(name):
    text = run(name, "--help").stdout
    options = re.findall(r"(?m)^  (--[a-z-]+)", text)
    manual = "".join(page.read_text() for page in PAGES)
    assert max(map(len, text.splitlines())) <= 80 and name in text.split("Examples:")[1]
    assert not [option for option in options if option not in manual]
    need(Path(BUILD, name + ".1").exists(), "help2man")
    page = Path(BUILD, name + ".1").read_text().replace("\\-", "-")
    assert not [option for option in options if option not in page]
    assert ".SH SYNOPSIS" in page and "usage:" not in page and "share/doc/ferry" in page


main()
