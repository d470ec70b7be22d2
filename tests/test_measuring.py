"""ferry-info, -launch, -vecadd, -stream and -bandwidth: their results and sums, not any speed."""
import csv
import io
import itertools
import os
import re
import socket

import numpy as np

from harness import (BUILT_FOR, SOURCE, backend, built_with, cases, fault, main, need, number_of,
                     on_gpu, refuses, report, run, test)

FIRST_DEVICE = () if backend() == "host" else ("--device", 0)
SMALL = {"launch-first": "ferry-launch first", "launch-index": "ferry-launch index",
         "launch-sweep": "ferry-launch sweep", "vecadd": "ferry-vecadd -n 1493",
         "stream": "ferry-stream -s 10007 -n 2", "host": "ferry-bandwidth --link host --size 1001",
         "device": "ferry-bandwidth --link device --size 1001",
         "streams": "ferry-bandwidth --streams 1,3 --size 100001"}


def named(document, *names):
    return [row for row in document["results"] if row["name"] in names]


@cases(SMALL)
def every_device_of_every_rank_is_verified(program):
    document = report(*SMALL[program].split(), ranks=3)
    rows = [row for row in document["results"] if row["name"] != "thread"]
    assert all(row["verified"] is True for row in rows) and document["remarks"]
    assert {(row["rank"], row["device"]) for row in rows} == {
        (device["rank"], number_of(device)) for device in document["devices"]}


@cases([*((program, "lazy") for program in SMALL),
        *((program, "stuck") for program in SMALL
          if program not in ("launch-first", "launch-index"))])
def a_faulty_device_is_caught_and_named(program, kind):
    options = {"env": fault(kind, device=3), "status": 1, "ranks": 2}
    result = run(*SMALL[program].split(), "--csv", **options)
    failed = [row for row in csv.DictReader(io.StringIO(result.stdout))
              if row["verified"] == "false"]
    assert failed and all("3" in (row["device"], row.get("to_device")) for row in failed)
    assert result.stderr.count("emulated device 3 of") >= 1


@cases([("ferry-launch", "MODE"), ("ferry-launch first --teams 2", "index"),
        ("ferry-launch index --threads 32x33", "1024"), ("ferry-launch index --teams 3x", "'3x'"),
        ("ferry-launch index --teams 1x2x3x4", "1x2x3x4"), ("ferry-launch index --teams 0", "'0'"),
        ("ferry-launch index --teams 2^40x2^40", "2^40x2^40"), ("ferry-vecadd -n 0", "--n 0"),
        ("ferry-vecadd --sweep --intensity 2", "--intensity"),
        ("ferry-stream --kernel sum", "'sum'"),
        ("ferry-bandwidth --streams 1,0", "'1,0'"), ("ferry-bandwidth --streams 33", "'33'"),
        ("ferry-bandwidth --min-size 2MiB --max-size 1MiB", "2 MiB"),
        ("ferry-bandwidth --size 1 --max-size 2", "--size"),
        ("ferry-bandwidth --link pci", "'pci'")])
def bad_options(command, words):
    refuses(*command.split(), saying=words)


@cases(["ferry-vecadd -n 2^55", "ferry-vecadd -n 2^55 --memory managed", "ferry-stream -s 2^55",
        "ferry-bandwidth --min-size 1 --max-size 2^50", "ferry-bandwidth --size 2^50 --streams 32",
        *(f"ferry-bandwidth --size 2^50 --link {link}" for link in ("host", "device", "rank"))])
def more_than_the_memory_is_exit_3(command):
    refuses(*command.split(), saying="memory", status=3, ranks=2)


@test
def info_has_a_line_for_each_rank_and_device():
    core = min(os.sched_getaffinity(0))
    document = report("ferry-info", preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    rows = named(document, "rank")
    assert {(row["host"], row["cores"]) for row in rows} == {(socket.gethostname(), str(core))}
    assert [row["model"] for row in rows] == [device["name"] for device in document["devices"]]
    assert len(named(document, "gpu")) == len(rows) * on_gpu()
    assert {row["rank"] for row in named(report("ferry-info", ranks=3), "rank")} == {0, 1, 2}
    software, = named(document, "software")
    assert "MPI" in software["mpi"] and software["runtime"] and software["compiler"]


@test
def info_without_a_device_prints_what_it_knows_and_why():
    need(BUILT_FOR != "host", "an offload build")
    document = report("ferry-info", env={"OMP_TARGET_OFFLOAD": "disabled"}, as_typed=True, status=3,
                      ranks=2)
    assert len(named(document, "rank")) == 2 and named(document, "software")
    assert "OMP_TARGET_OFFLOAD" in document["remarks"][-1]


@test
def the_first_kernel_prints_0_2_4_6():
    assert "\n0 2 4 6\n" in run("ferry-launch", "first").stdout


@cases([((3, 2), (4, 2)), ((2, 1, 3), (5, 7, 2)), ((1,), (1024,))])
def threads_know_their_indices(teams, threads):
    def indices(shape):
        x, y, z = (*shape, 1, 1)[:3]
        return [(i, j, k) for k in range(z) for j in range(y) for i in range(x)]

    rows = named(report("ferry-launch", "index", "--teams", "x".join(map(str, teams)), "--threads",
                        "x".join(map(str, threads))), "thread")
    found = [tuple(tuple(row[f"{of}_{axis}"] for axis in "xyz") for of in ("team", "thread"))
             for row in rows]
    assert found == list(itertools.product(indices(teams), indices(threads)))
    assert [row["global_id"] for row in rows] == list(range(len(rows)))
    assert all(divmod(row["thread"], 32) == (row["warp"], row["lane"]) for row in rows)


@cases([("add", "pinned", 0), ("multiply", "malloc", 5), ("add", "managed", 3),
        ("multiply", "managed", 0)])
def short_vectors_are_printed_and_right(operation, memory, intensity):
    lines = report("ferry-vecadd", "-n", 39, "--op", operation, "--memory", memory, "--intensity",
                   intensity)["remarks"][:3]
    x, y, result = (np.array(line.split(":")[1].split(), dtype=int) for line in lines)
    assert len(set(x)) > 30 and len(x) == 39
    assert np.array_equal(result, (x + y if operation == "add" else x * y) + intensity)


@test
def multiplying_1493_elements_on_teams_of_1024():
    document = report("ferry-vecadd", "--op", "multiply", "-n", 1493, "--team-size", 1024,
                      *FIRST_DEVICE)
    assert [(row["name"], row["verified"]) for row in document["results"]] == [
        (name, True) for name in
        ("one-core", "all-cores", "with-transfers", "resident-plain", "resident", "pipeline")]
    assert ("worth it" in document["remarks"][0]) == (backend() != "host")
    assert ("nothing about a GPU" in document["remarks"][-1]) != on_gpu()


@test
def the_sweeps_conclusion_follows_from_its_rows():
    need(backend() != "host", "a device")
    document = report("ferry-vecadd", "--sweep", "-n", 4099, *FIRST_DEVICE)
    rows = {(row["name"], row["intensity"]): row for row in document["results"]}
    intensities = sorted({intensity for _, intensity in rows})
    assert intensities[:8] == [0, 1, 2, 4, 8, 16, 32, 64]
    wins, clear_wins = [], []
    for k in reversed(intensities):
        cpu = rows["all-cores", k]
        moved = min(rows["with-transfers", k], rows["pipeline", k], key=lambda row: row["seconds"])
        if moved["seconds"] >= cpu["seconds"]:
            break
        wins.append(k)
        if moved["seconds"] * (1 + moved["spread"]) < cpu["seconds"] * (1 - cpu["spread"]):
            clear_wins.append(k)
    claimed = [int(k) for k in re.findall(r"--intensity (\d+)", document["remarks"][0])]
    assert set(claimed) <= set(wins) and all(claimed and claimed[0] <= k for k in clear_wins)


@cases(["ferry-vecadd -n 99 --repeats 1", "ferry-bandwidth --streams 2,2,2 --size 8"])
def a_conclusion_admits_what_the_spread_hides(command):
    assert "spread" in report(*command.split(), "--device", 0, env=fault("noisy"))["remarks"][0]


@cases([(1, False), (3, True), (2047, False), (300007, True), (300007, False)])
def stream_counts_its_bytes_as_babelstream_does(n, single):
    rows = report("ferry-stream", "--arraysize", n, "--numtimes", 2, *["--float"] * single,
                  *FIRST_DEVICE)["results"]
    arrays = {"copy": 2, "mul": 2, "add": 3, "triad": 3, "dot": 2}
    assert [(row["name"], row["form"]) for row in rows] == list(
        itertools.product(arrays, ["plain", "tuned"]))
    for row in rows:
        assert row["verified"] and np.isclose(1e9 * row["gb_per_s"] * row["seconds"],
                                              arrays[row["name"]] * n * (4 if single else 8))


@cases(itertools.product(["triad", "dot"], ["plain", "tuned"]))
def one_bad_element_among_millions_is_caught(kernel, form):
    run("ferry-stream", "-s", 3000017, "-n", 1, "--float", "--kernel", kernel, "--form", form,
        "--device", 0, env=fault("stuck", until=1), status=1)


@test
def stream_lists_devices():
    document = report("ferry-stream", "--list")
    assert [row["device"] for row in document["results"]] == [
        number_of(device) for device in document["devices"]]


@test
def the_sizes_go_up_by_fours_to_the_largest():
    document = report("ferry-bandwidth", "--min-size", 3, "--max-size", 100, *FIRST_DEVICE)
    for name, memory in itertools.product(["h2d", "d2h", "both"], ["pinned", "pageable"]):
        rows = [row for row in named(document, name) if row["memory"] == memory][:4]
        assert [row["bytes"] for row in rows] == [3, 12, 48, 100]
        assert np.isclose(1e9 * rows[-1]["gb_per_s"] * rows[-1]["seconds"],
                          200 if name == "both" else 100)


@test
def both_ways_at_once_shows_which_way_collapsed():
    row, = named(report("ferry-bandwidth", "--link", "host", "--memory", "pinned", "--size", 1000,
                        "--device", 0, env=fault("crawl")), "both")[:1]
    seconds_in, seconds_out = (1000e-9 / row[f"{way}_gb_per_s"] for way in ("h2d", "d2h"))
    assert seconds_in < seconds_out and 0.01 <= seconds_out <= row["seconds"]


@test
def the_matrix_has_every_pair():
    document = report("ferry-bandwidth", "--link", "device", "--size", 4099)
    ids = [number_of(device) for device in document["devices"]]
    assert [(row["device"], row["to_device"]) for row in document["results"]] == list(
        itertools.product(ids, ids))


@test
def each_numa_node_is_tried():
    need(built_with("HWLOC") and not on_gpu(), "hwloc, and a made-up machine")
    rows = report("ferry-bandwidth", "--link", "host", "--size", 4099, *FIRST_DEVICE,
                  env={"HWLOC_COMPONENTS": "xml",
                       "HWLOC_XMLFILE": str(SOURCE / "tests/data/two-sockets.xml")})["results"]
    assert {row["numa_node"] for row in rows} == {None, 0, 1, 2, 3}


@cases([(1, 3, "0-1 1-2"), (2, 4, "0-2 0>1 1-3 2>3"), (3, 5, "0-3 0>1 1-4 1>2 2>0 3>4")])
def messages_go_to_the_next_rank_and_round_the_nodes(nodes, ranks, expected):
    rows = named(report("ferry-bandwidth", "--link", "rank", "--size", 100003, ranks=ranks,
                        env={"MPIR_CVAR_NUM_CLIQUES": str(nodes)}), "staged")
    need(nodes == 1 or not all(row["same_node"] for row in rows), "MPICH, to split a node")
    assert [f"{row['rank']}{'>-'[row['same_node']]}{row['to_rank']}" for row in rows] == (
        expected.split())
    assert all(row["verified"] and row["latency_us"] > 0 for row in rows)


@test
def messages_are_direct_too_where_mpi_can_read_the_memory():
    rows = report("ferry-bandwidth", "--link", "rank", "--size", 77, "--device", "host",
                  ranks=2)["results"]
    assert [(row["name"], row["verified"]) for row in rows] == [("staged", True), ("direct", True)]


@cases([0, 1])
def a_message_that_changes_either_way_is_caught(rank):
    result = run("ferry-bandwidth", "--link", "rank", "--size", 1001, ranks=2, status=1,
                 env=fault("garble", rank=rank))
    assert "between rank 0" in result.stderr


@test
def sixteen_counts_of_up_to_32_streams():
    counts = [*range(1, 16), 32]
    rows = report("ferry-bandwidth", "--streams", ",".join(map(str, counts)), "--size", 4096,
                  *FIRST_DEVICE)["results"]
    assert [(row["streams"], row["verified"]) for row in rows] == [(k, True) for k in counts]


@cases([("ferry-launch index --teams 64 --threads 1024", "--teams", 65),
        ("ferry-vecadd -n 9 --intensity 65536", "--intensity", 65537),
        ("ferry-vecadd -n 9 --team-size 1024", "--team-size", 1025),
        ("ferry-vecadd -n 9 --repeats 1000", "--repeats", 1001),
        ("ferry-stream -s 9 --kernel dot --numtimes 1000", "--numtimes", 1001),
        ("ferry-matmul --n 2 --kernel tiled --repeats 1000", "--repeats", 1001),
        ("ferry-matmul --n 32 --kernel one-team", "--n", 33),
        ("ferry-ladder movement --repeats 1000", "--repeats", 1001),
        ("ferry-ladder pipeline --n 999 --slice-size 3 --depth 32", "--depth", 33),
        ("ferry-bandwidth --min-size 1 --max-size 1", "--min-size", 0)])
def a_documented_limit_runs_and_one_beyond_is_refused(command, option, beyond):
    lines = run(*command.split(), *FIRST_DEVICE, "--csv").stdout.splitlines()
    verdicts = {row["verified"] for row in csv.DictReader(lines)}
    assert verdicts - {""} == {"true"}
    refuses(*command.split(), option, beyond, saying=option)


main()
