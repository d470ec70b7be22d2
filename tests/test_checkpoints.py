"""Stopping a solve in every way, and continuing it."""
import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np

from harness import SOURCE, cases, finish, main, refuses, run, start, test, wait_for
from grids import read_checkpoint
from poisson import Problem, assert_same_bits, random_problem, save_problem, solve, sweeps

FILES = ("ferry-poisson", "--source", "f.npy", "--initial", "u0.npy")
JACOBI = ("--method", "jacobi")
SAVING = ("--checkpoint", "c.ckpt")
RESTART = ("--restart", "c.ckpt")


def trailer_of(path):
    with open(path, "rb") as file:
        np.load(file)
        return file.read()


def iterations_in(path="c.ckpt"):
    words = np.frombuffer(trailer_of(path), "<u8")
    return int(words[8 + (2 if words[1] == 1 else 8)])


@cases(["f64", "f32"])
def numpy_loads_it_and_its_checksums_are_as_specified(precision):
    f, u = random_problem(13, 17)
    run(*FILES, *JACOBI, *SAVING, "--iterations", 25, "--checkpoint-every", 10, "--precision",
        precision, ranks=3)
    field, (head, state) = np.load("c.ckpt"), read_checkpoint("c.ckpt")
    assert_same_bits(field, sweeps(f, u, 25, precision))
    assert head == {"fields": 1, "singles": precision == "f32", "size": (17, 13, 0)}
    words = struct.unpack("<22Q", state)
    assert words[:3] == (17, 13, field.itemsize) and words[8] == 25


@cases([1, 2, 3])
def a_stored_version_still_opens(version):
    f, u = save_problem(np.arange(30.0).reshape(5, 6), np.eye(5, 6))
    shutil.copy(SOURCE / f"tests/data/version-{version}.ckpt", "c.ckpt")
    found, row = solve(*JACOBI, *RESTART, "--iterations", 12)
    assert iterations_in() == 7 and row["iterations"] == 12
    assert_same_bits(found, sweeps(f, u, 12))


@test
def jacobi_stops_where_an_unbroken_run_does_on_any_ranks_and_device():
    random_problem(29, 31)
    common = (*JACOBI, "--tolerance", 1e-6, "--bc", "dirichlet,neumann,periodic,periodic")
    expected, unbroken = solve(*common)
    solve(*common, *SAVING, "--iterations", 333, status=5, ranks=4)
    solve(*common, *SAVING, *RESTART, "--iterations", 800, "--device", "host", "--grid", "3x1",
          "--fuse", 7, status=5, ranks=3)
    found, row = solve(*common, *RESTART, ranks=2)
    assert row["iterations"] == unbroken["iterations"] > 800
    assert_same_bits(found, expected)


@cases(["dirichlet", "neumann"])
def multigrid_meets_the_same_tolerance(bc):
    problem = Problem(*random_problem(150, 171), bc)
    chosen = ("--bc", bc, "--method", "multigrid")
    run(*FILES, *SAVING, *chosen, "--time-limit", 1e-6, status=5, ranks=4)
    assert iterations_in() == 2
    found, row = solve(*RESTART, *chosen, ranks=3)
    assert row["converged"] and row["iterations"] <= 12 and problem.residual(found) <= 1e-8


@cases([("SIGTERM", 1), ("SIGUSR1", 3)])
def a_signal_is_exit_5_with_output_and_the_command_that_continues(name, ranks):
    f, u = random_problem(40, 50)
    odd_name = "it's $HOME.npy"
    process = start(*FILES, *JACOBI, *SAVING, "--checkpoint-every", 1000, "--iterations", "1e12",
                    "--output", odd_name, ranks=ranks)
    wait_for(Path("c.ckpt").exists, process)
    process.send_signal(signal.Signals[name])
    result = finish(process, 5 if ranks == 1 else None)
    assert result.returncode in (5, 0)  # MPICH's launcher sometimes loses the code after a signal
    assert re.search(r"ending +interrupted", result.stdout)
    message = result.stderr
    count = iterations_in()
    assert f"by {name[3:]} after {count} iterations" in message
    assert_same_bits(np.load(odd_name), np.load("c.ckpt"))

    command, = re.findall(r"To continue:\n(.*)", message)
    expected = sweeps(f, np.load("c.ckpt"), 9)
    subprocess.run(f"{command} --iterations {count + 9}", shell=True, check=True,
                   capture_output=True, stdin=subprocess.DEVNULL)
    assert_same_bits(np.load(odd_name), expected)


@test
def a_signal_while_mpi_starts_is_not_lost():
    random_problem(40, 50)

    def holds_usr1():
        status = Path(f"/proc/{process.pid}/status").read_text()
        blocked = int(re.search(r"SigBlk:\s*(\w+)", status)[1], 16)
        return blocked == 1 << signal.SIGUSR1 - 1 | 1 << signal.SIGTERM - 1

    process = start(*FILES, *JACOBI, *SAVING, "--iterations", "1e12", "--checkpoint-every", 10 ** 4)
    wait_for(lambda: holds_usr1() or os.path.exists("c.ckpt"), process)
    process.send_signal(signal.SIGUSR1)
    assert "by USR1" in finish(process, 5).stderr


@test
def kills_at_random_moments_lose_nothing():
    f, u = random_problem(200, 300)
    draw = np.random.default_rng(4)
    for _ in range(8):
        had = iterations_in() if os.path.exists("c.ckpt") else 0
        process = start(*FILES, *JACOBI, *SAVING, *(RESTART if had else ()), "--checkpoint-every",
                        3, "--iterations", "1e12", "--fuse", draw.integers(1, 4))
        wait_for(lambda: os.path.exists("c.ckpt") and iterations_in() > had, process)
        time.sleep(draw.uniform(0, 0.02))
        process.kill()
        finish(process, -signal.SIGKILL)
    count = iterations_in() + 5
    assert_same_bits(solve(*JACOBI, *RESTART, "--iterations", count, ranks=2)[0],
                     sweeps(f, u, count))


@test
def a_write_that_fails_leaves_the_last_checkpoint():
    f, u = random_problem(200, 300)
    process = start(*FILES, *JACOBI, *SAVING, "--checkpoint-every", 5, "--iterations", "1e12")
    wait_for(Path("c.ckpt").exists, process)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (128 + f.nbytes + 64,) * 2)
    assert "cannot write c.ckpt" in finish(process, 3).stderr
    assert sorted(os.listdir()) == ["c.ckpt", "f.npy", "u0.npy"]
    count = iterations_in() + 1
    assert_same_bits(solve(*JACOBI, *RESTART, "--iterations", count)[0], sweeps(f, u, count))


def saved(*arguments):
    problem = random_problem(9, 11)
    run(*FILES, *JACOBI, *SAVING, "--iterations", 7, *arguments)
    return problem


@cases([("--precision f32", "--precision"), ("--bc neumann", "--bc"), ("--spacing 2", "--spacing"),
        ("--method multigrid", "--method"), ("--iterations 6", "already has 7")])
def other_options_are_refused(typed, words):
    saved()
    refuses(*FILES, *JACOBI, *RESTART, *typed.split(), saying=words)


@cases([("f.npy", (4, 5), "another source"), ("u0.npy", (0, 5), "edge values")])
def other_data_is_refused(name, point, words):
    saved()
    values = np.load(name)
    values[point] += 1e-9
    np.save(name, values)
    refuses(*FILES, *JACOBI, *RESTART, saying=words, ranks=2)


@cases([(-500, "field fails its checksum"), (80, "trailer fails its checksum"),
        (9, "format version 259")])
def a_flipped_bit_is_refused(at, words):
    saved()
    data = bytearray(Path("c.ckpt").read_bytes())
    data[data.index(b"FERRYCKP") + at] ^= 1
    Path("c.ckpt").write_bytes(data)
    refuses(*FILES, *JACOBI, *RESTART, saying=words, ranks=2)


@cases([("--restart absent", "No such file"), ("--restart u0.npy", "Pass it as --initial"),
        ("--checkpoint f.npy", "would overwrite"), ("--checkpoint no/c", "no/c"),
        ("--checkpoint-every 5", "needs --checkpoint"), ("--checkpoint c.h5:/c", "of its own"),
        ("--checkpoint c.h5", "run.ckpt"), ("--checkpoint c.hdf", "run.ckpt")])
def paths_that_will_not_do(typed, words):
    random_problem(9, 11)
    refuses(*FILES, *typed.split(), saying=words)


def mutated(data, draw):
    data = bytearray(data)
    at = draw.choice([draw.integers(128), draw.integers(len(data)), -draw.integers(2, 272)])
    kind = draw.integers(4)
    if kind == 0:
        data[at] ^= 1 << draw.integers(8)
    elif kind == 1:
        data[at:at + 1] = draw.bytes(draw.integers(12))
    elif kind == 2:
        del data[at:]
    else:
        data[at:at + 2] = draw.choice(["99", "-1", "),", "''", "[(", "f4", "L,"]).encode()
    return data


@test
def a_fuzzed_checkpoint_is_refused_or_gives_the_right_answer():
    f, u = saved()
    original, draw = Path("c.ckpt").read_bytes(), np.random.default_rng(5)
    for _ in range(40):
        Path("c.ckpt").write_bytes(mutated(original, draw))
        status = run(*FILES, *JACOBI, *RESTART, "--iterations", 9, "--output", "u.npy",
                     status=None).returncode
        assert status in (0, 2)
        if status == 0:
            assert_same_bits(np.load("u.npy"), sweeps(f, u, 9))


main()
