"""ferry-check: live, with faults planted in emulated devices, and on a real GPU's figures."""
import copy
import json
import os
import re
import shutil
import signal
import socket
import time
from pathlib import Path

import numpy as np

from harness import (BUILT_FOR, SOURCE, backend, cases, fault, finish, main, need, number_of,
                     on_gpu, refuses, report, run, start, test)
from stand_ins import other_mpi

RECORDED = SOURCE / "tests/data/baseline-1.json"
PEAK = 4814  # GB/s, of the recorded card
TWO_NODES = {"MPIR_CVAR_NUM_CLIQUES": "2"}
ONE_DEVICE = () if backend() == "host" else ("--device", 0)


def findings(*arguments, **options):
    rows = report("ferry-check", *arguments, **options)["results"]
    assert all(row["ok"] == (row["finding"] is None) for row in rows)
    return [row for row in rows if not row["ok"]]


def places(rows):
    return [(row["name"], row["rank"], row["device"]) for row in rows]


def scale_baseline(path, factor, *names):
    document = json.loads(Path(path).read_text())
    for figure in document["figures"]:
        figure["value"] *= factor if not names or figure["name"] in names else 1
    Path(path).write_text(json.dumps(document))


@test
def a_healthy_job_passes_and_every_device_and_link_is_measured():
    document = report("ferry-check", "--expect-ranks", 3, "--expect-nodes", 1, ranks=3)
    rows = document["results"]
    assert all(row["ok"] for row in rows)
    devices = {number_of(device) for device in document["devices"]}
    for name in ("memory", "triad", "matmul", "h2d", "d2h", "d2d"):
        assert sorted(row["device"] for row in rows if row["name"] == name and row["verified"]
                      and row["value"] > 0) == sorted(devices)
    assert [row["rank"] for row in rows if row["name"] == "node-messages"] == [0, 1]


@cases([("--expect-ranks 3", "ranks", 2), ("--expect-nodes 2", "nodes", 1),
        ("--expect-gpus 99", "gpus", None)])
def another_allocation_than_was_asked_for_is_exit_3(typed, name, found):
    row, = findings(*typed.split(), *ONE_DEVICE, ranks=2, status=3)
    assert (row["name"], row["expected"]) == (name, int(typed.split()[1]))
    assert row["value"] == (found or on_gpu())


@test
def emulated_devices_are_not_gpus():
    need(backend() == "emulated", "emulated devices")
    row, = findings("--expect-gpus", 4, status=3)
    assert row["value"] == 0 and "--with-offload" in row["finding"]


@test
def a_rank_without_a_device_is_named_with_the_cause():
    need(BUILT_FOR != "host", "an offload build")
    rows = findings(env={"OMP_TARGET_OFFLOAD": "disabled"}, as_typed=True, ranks=2, status=3)
    assert [row["rank"] for row in rows] == [0, 1] and "OMP_TARGET_OFFLOAD" in rows[1]["finding"]


@test
def the_wrong_launcher_bails_out():
    result = run("ferry-check", "--tap", env={"PMI_SIZE": "4"}, status=3)
    assert re.fullmatch(r"Bail out! wrong launcher.*\n", result.stdout)


def need_two_nodes():
    need(backend() == "emulated", "emulated devices")
    rows = report("ferry-info", ranks=2, env=TWO_NODES)["results"]
    need(sum(row["name"] == "software" for row in rows) == 2, "MPICH, to split a node")


@test
def sharing_beside_an_idle_device_is_exit_4():
    need_two_nodes()
    rows = findings("--device", "0,1", "--placement", "round-robin", "--expect-nodes", 2, ranks=4,
                    env=TWO_NODES, status=4)
    assert places(rows) == [("sharing", 0, 0), ("sharing", 1, 1)]


@test
def ranks_confined_to_one_core_are_exit_4():
    need(shutil.which("taskset"), "taskset")
    core = min(os.sched_getaffinity(0))
    rows = findings(*ONE_DEVICE, ranks=2, status=4, wrapper=("taskset", "-c", core))
    assert [(row["name"], row["rank"]) for row in rows] == [("cores", 0), ("cores", 1)]


@cases(["stuck", "lazy"])
def a_faulty_device_is_exit_1_and_alone_is_blamed(kind):
    rows = findings(env=fault(kind, device=3), status=1)
    assert {"memory", "triad", "matmul", "h2d"} <= {row["name"] for row in rows}
    for row in rows:
        assert row["verified"] is False and "emulated device 3 of" in row["finding"]
        assert row["host"] == socket.gethostname()


@test
def a_garbled_message_is_exit_1():
    rows = findings("--device", 0, env=fault("garble", rank=2), ranks=3, status=1)
    assert places(rows) == [("node-messages", 1, 0)]


@cases([("hang", {"device": 2}, 1, "to emulated device 2 of", {0}),
        ("hang", {}, 3, "has not ended", {0, 1, 2}),
        ("hang", {"rank": 2}, 3, "check of emulated device 2", {2}),
        ("drop", {"rank": 2}, 3, "between rank 1 (emulated device 1", {1, 2}),
        ("freeze", {"rank": 0}, 3, "rank 0 on", {0})])
def what_hangs_is_named_after_the_time_out(kind, limits, ranks, words, suspects):
    result = run("ferry-check", "--timeout", 2.5, "--json", env=fault(kind, **limits), ranks=ranks,
                 status=3)
    row, = json.loads(result.stdout)["results"]
    assert (row["name"], row["device"]) == ("hang", None) and row["rank"] in suspects
    assert row["host"] == socket.gethostname()
    assert words in row["finding"] and result.stderr.count(" has not ") == 1


@cases([({}, 1), ({"threads": 1}, 1), ({"threads": 2}, 0)])  # FUNNELED, and SERIALIZED
def a_hang_is_reported_within_the_thread_level(granted, rank):
    hang, mpi = fault("hang", rank=rank), other_mpi(**granted)
    env = {**hang, **mpi, "LD_PRELOAD": f"{hang['LD_PRELOAD']} {mpi['LD_PRELOAD']}"}
    result = run("ferry-check", "--device", 0, "--timeout", 1, env=env, ranks=2, status=None)
    assert result.returncode and result.stderr.count(" has not ended") == 1, result
    assert "second thread" not in result.stderr, result.stderr


@cases([("--json", '"name": "hang"'), ("--tap", "Bail out!"), ("--timeout=1", "Finding 1:")])
def ranks_that_time_out_together_give_one_report(form, words):
    need_two_nodes()
    result = run("ferry-check", "--timeout", 1, form, env={**fault("hang"), **TWO_NODES}, ranks=4,
                 status=3)
    assert result.stdout.count(words) == result.stderr.count(" has not ended") == 1


@test
def a_pause_of_the_whole_process_is_not_blamed_on_a_device():
    process = start("ferry-check", "--device", 0, "--timeout", 3,
                    env=fault("freeze", from_=8, until=9))
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    time.sleep(3.5)
    process.send_signal(signal.SIGCONT)
    finish(process, status=0)


@test
def emulated_speed_is_judged_only_by_a_baseline_and_measured_again_first():
    both = ("--device", "0,1", "--timeout", 1e6)
    assert not findings(*both, "--save-baseline", "b.json", env=fault("slow", device=1))
    document = json.loads(Path("b.json").read_text())
    document["figures"] = [{**figure, "value": 0.2} for figure in document["figures"]
                           if figure["name"] == "triad"]
    Path("b.json").write_text(json.dumps(document))
    row, = findings(*both, "--baseline", "b.json", env=fault("slow", device=1), status=4)
    assert places([row]) == [("triad", 0, 1)] and "3 tries" in row["finding"]
    assert not findings(*both, "--baseline", "b.json", env=fault("slow", device=1, until=20))


@test
def a_slow_link_is_measured_again_by_both_its_ends():
    need(backend() == "emulated", "emulated devices")
    run("ferry-check", "--save-baseline", "b.json", ranks=3)
    document = json.loads(Path("b.json").read_text())
    document["figures"] = [{**figure, "value": 1e6} for figure in document["figures"]
                           if (figure["name"], figure["rank"]) == ("node-messages", 1)]
    Path("b.json").write_text(json.dumps(document))
    row, = findings("--baseline", "b.json", ranks=3, status=4)
    assert (row["name"], row["rank"]) == ("node-messages", 1) and "3 tries" in row["finding"]


@test
def what_a_rank_receives_does_not_grow_with_the_job():
    need_two_nodes()

    def traffic(nodes):
        env = {**fault("count", rank=2), "MPIR_CVAR_NUM_CLIQUES": str(nodes)}
        log = run("ferry-check", "--device", 0, "--timeout", 100, ranks=nodes, env=env).stderr
        return int(re.search(r"traffic: .* (\d+) bytes", log)[1])

    assert traffic(3) == traffic(6)


@test
def only_the_first_eight_ranks_of_a_node_initiate_messages():
    need(backend() == "emulated", "emulated devices")
    rows = report("ferry-check", "--device", 0, "--timeout", 100, ranks=10)["results"]
    assert [row["rank"] for row in rows if row["name"] == "node-messages"] == list(range(8))


@test
def a_run_with_findings_leaves_the_earlier_baseline():
    run("ferry-check", *ONE_DEVICE, "--save-baseline", "b.json")
    scale_baseline("b.json", 1e-3)
    run("ferry-check", *ONE_DEVICE, "--baseline", "b.json")
    scale_baseline("b.json", 1e6, "h2d")
    earlier = Path("b.json").read_text()
    rows = findings(*ONE_DEVICE, "--baseline", "b.json", "--save-baseline", "b.json", status=4)
    assert [(row["name"], row["basis"]) for row in rows] == [("h2d", "baseline")]
    assert Path("b.json").read_text() == earlier and os.listdir() == ["b.json"]


@test
def tap_has_a_line_for_each_check():
    lines = run("ferry-check", "--tap", "--expect-ranks", 7, *ONE_DEVICE,
                status=3).stdout.splitlines()
    assert lines[0] == f"1..{len(lines) - 1}"
    for number, line in enumerate(lines[1:], 1):
        assert line.startswith(f"{'not ' * (' - ranks' in line)}ok {number} - ")
    reason = run("ferry-check", "--tap", "--baseline", "a\nok 1 # SKIP", status=2).stdout
    assert reason.count("\n") == 1 and "a ok 1 \\# SKIP" in reason


def saved(**changes):
    return json.dumps({**json.loads(RECORDED.read_text()), **changes})


@cases([(None, "No such file"), ("", "JSON"), ("{\n\n?", "line 3"), ("[]", "not a baseline"),
        ("later", "version 2"), ("damaged", "figure 0"), ("other", "b.json"),
        ("folder", "regular file")])
def a_baseline_that_will_not_do_is_refused(kind, words):
    texts = {"later": saved(version=2), "damaged": saved(figures=[{"name": "triad"}]),
             "other": RECORDED.read_text().replace("NVIDIA", "Another")}
    if kind == "folder":
        os.mkdir("b.json")
    elif kind is not None:
        Path("b.json").write_text(texts.get(kind, kind))
    refuses("ferry-check", "--baseline", "b.json", saying=words, ranks=2)


@cases([("value", 0), ("value", "9"), ("unit", "MB/s"), ("uuid", None), ("model", "x" * 200),
        ("rank", 0.5), ("name", 3)])
def a_bad_member_of_a_baseline_is_named(key, value):
    figures = json.loads(RECORDED.read_text())["figures"]
    figures[2][key] = value
    Path("b.json").write_text(saved(figures=figures))
    refuses("ferry-check", "--baseline", "b.json", saying=[f'"{key}"', "figure 2"])


@test
def a_baseline_may_write_whole_numbers_with_a_point():
    run("ferry-check", *ONE_DEVICE, "--save-baseline", "b.json")
    Path("b.json").write_text(json.dumps(json.loads(Path("b.json").read_text(), parse_int=float)))
    scale_baseline("b.json", 1e-3)
    scale_baseline("b.json", 1e9, "h2d")
    row, = findings(*ONE_DEVICE, "--baseline", "b.json", status=4)
    assert (row["name"], row["basis"]) == ("h2d", "baseline")


@cases([(0, "line 1"), (1, "256 MiB")])
def a_baseline_is_parsed_up_to_256_mebibytes(beyond, words):
    Path("b.json").write_text("?")
    os.truncate("b.json", 2 ** 28 + beyond)
    refuses("ferry-check", "--baseline", "b.json", saying=words)


@test
def bad_options():
    refuses("ferry-check", "--save-baseline", "missing/b.json", saying="missing")
    assert "--tap" in run("ferry-check", "--tap", "--json", status=2).stderr


def cluster(gpus, seed=0):
    """Copies of the recorded card, which differ as healthy ones do, with a ring of links."""
    generator, figures = np.random.default_rng(seed), []
    recorded = json.loads(RECORDED.read_text())["figures"]
    link = {**recorded[0], "name": "network-messages", "route": "staged, rank 0 of 1", "value": 20}
    for rank in range(gpus):
        figures += [{**figure, "rank": rank, "host": f"node{rank}", "uuid": f"GPU-{rank}",
                     "value": figure["value"] * generator.uniform(0.94, 1.06)}
                    for figure in [*recorded, link]]
    return figures


def slowed(figures, factor, name, *ranks):
    figures = copy.deepcopy(figures)
    for figure in figures:
        figure["value"] *= factor if figure["name"] == name and figure["rank"] in ranks else 1
    return figures


def rejudge(figures, baseline=None):
    Path("now.json").write_text(saved(figures=figures))
    Path("then.json").write_text(saved(figures=baseline))
    output = run("rejudge", "now.json", PEAK, *["then.json"] * bool(baseline), as_typed=True).stdout
    return [(name, int(rank), basis) for name, rank, basis, _ in
            (line.split("\t") for line in output.splitlines())]


@cases(range(8))
def healthy_cards_raise_no_alarm_and_a_planted_fault_is_the_only_finding(seed):
    generator = np.random.default_rng(seed)
    figures = cluster(int(generator.choice([2, 3, 8, 200])), seed)
    assert rejudge(figures, cluster(4, seed + 100)) == []
    victim = figures[generator.integers(len(figures))]
    name, rank = victim["name"], victim["rank"]
    assert rejudge(slowed(figures, 0.4, name, rank)) == [(name, rank, "peers")]


@cases(range(6))
def peers_are_the_upper_quartile_of_the_others_of_that_model(seed):
    generator = np.random.default_rng(seed)
    figures = [{**figure, "model": str(generator.choice(["A", "AB", "B"])),
                "value": int(generator.integers(1, 12))}
               for figure in cluster(5 + 9 * seed) if figure["name"] == "matmul"]
    expected = []
    for figure in figures:
        others = [f["value"] for f in figures if f is not figure and f["model"] == figure["model"]]
        place = int(np.ceil(0.75 * (len(others) - 1)))
        if others and figure["value"] < 0.8 * sorted(others)[place]:
            expected.append(("matmul", figure["rank"], "peers"))
    assert expected and rejudge(figures) == expected


@test
def one_fast_card_exposes_three_slow_ones():
    assert rejudge(slowed(cluster(4), 0.6, "matmul", 0, 1, 3)) == [
        ("matmul", rank, "peers") for rank in (0, 1, 3)]


@test
def when_all_are_slow_only_the_peak_or_a_baseline_can_tell():
    figures = slowed(slowed(cluster(2), 0.5, "triad", 0, 1), 0.5, "h2d", 0, 1)
    assert rejudge(figures) == [("triad", 0, "peak"), ("triad", 1, "peak")]
    assert ("h2d", 1, "baseline") in rejudge(figures, cluster(2))


@test
def other_models_and_other_routes_are_no_reference():
    figures = slowed(slowed(cluster(3), 0.3, "matmul", 1), 0.1, "d2d", 2)
    for figure in figures:
        figure.update({"model": "T4"} if figure["rank"] == 1 else {})
        figure.update({"route": "device 1 to 2"} if figure["rank"] == 2 else {})
    assert rejudge(figures) == []


@test
def a_card_is_held_to_its_own_past_before_its_models():
    past = slowed(cluster(5), 0.5, "h2d", 0)
    assert rejudge([figure for figure in past if figure["rank"] == 0], past) == []


@test
def version_1_still_opens_and_unknown_figures_are_passed_over():
    recorded = json.loads(RECORDED.read_text())["figures"]
    halved = [{**figure, "value": figure["value"] / 2} for figure in recorded]
    Path("now.json").write_text(saved(figures=[*halved, {"name": "teleport", "value": "x"}]))
    output = run("rejudge", "now.json", PEAK, RECORDED, as_typed=True).stdout
    assert [line.split("\t")[0] for line in output.splitlines()] == [
        "triad", "matmul", "h2d", "d2h", "d2d"]


@test
def a_fuzzed_baseline_is_read_or_refused():
    generator, original = np.random.default_rng(6), RECORDED.read_bytes()
    for _ in range(25):
        at = generator.integers(len(original))
        insert = generator.choice([b"", b"-", b"e999", b"\xff", b"x" * 300, b"null,", b"\\u0000"])
        Path("b.json").write_bytes(original[:at] + insert + original[at + generator.integers(3):])
        result = run("rejudge", "b.json", PEAK, as_typed=True, status=None)
        assert (result.returncode, bool(result.stderr)) in ((0, False), (2, True)), result.stderr


main()
