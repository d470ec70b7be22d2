"""The library's pipeline, through tests/helpers/pipeline_probe.c and ferry-ladder."""
import collections
import json
import math
import re
from pathlib import Path

from harness import backend, cases, fault, main, need, refuses, report, run, test

PROBE = "pipeline-probe"


def events(name):
    return [event for event in json.loads(Path("trace.json").read_text())["traceEvents"]
            if event["name"] == name]


def sum_in_order(n):
    total = 0.0
    for begin in range(n):
        total += math.ldexp((begin % 7 - 3) / 3, begin % 41)
    return total


@cases([1, 2, 5])
def random_sizes_neighbours_tables_and_totals(ranks):
    run(PROBE, "random", "--n", 300 if ranks == 1 else 24, ranks=ranks)


@test
def totals_are_combined_in_slice_order_however_slices_are_scheduled():
    for slow in (["--slow", 0], ["--slow", 2], []):
        row = report(PROBE, "totals", "--n", 9, "--slice-size", 1, *slow)["results"][0]
        assert row["total"] == sum_in_order(9)
    assert report(PROBE, "totals", "--n", 5000, "--slice-size", 1)["results"][0]["total"] == (
        sum_in_order(5000))


@test
def every_device_has_a_share_and_a_slow_one_gets_less():
    need(backend() == "emulated", "several devices")
    row = report(PROBE, "totals", "--n", 400, "--slice-size", 1, "--slow", 1, "--trace",
                 "trace.json")["results"][0]
    shares = collections.Counter(event["args"]["device"] for event in events("kernel"))
    assert sorted(shares) == [0, 1, 2, 3] and shares[1] < 50 and row["limit"] == "kernel"


@test
def the_trace_has_every_stage_of_every_slice_once():
    run("ferry-ladder", "pipeline", "--n", 1003, "--slice-size", 50, "--trace", "trace.json",
        ranks=2)
    stages = [events(name) for name in ("read", "copy-in", "kernel", "copy-out", "write")]
    for stage in stages:
        covered = [i + event["args"]["begin"] for event in stage
                   for i in range(event["args"]["size"])]
        assert sorted(covered) == list(range(1003))
    for steps in zip(*stages):
        assert all(a["ph"] == "X" and a["ts"] + a["dur"] == b["ts"]
                   for a, b in zip(steps, steps[1:]))
    assert [event["args"]["name"] for event in events("process_name")] == ["rank 0", "rank 1"]


@test
def a_trace_that_cannot_be_written_is_refused():
    refuses(PROBE, "totals", "--trace", "no/trace.json", saying="no/trace.json", ranks=2)


@test
def more_than_2_to_the_31_elements_within_a_budget():
    row = report(PROBE, "large", "--n", 2 ** 31 + 11, "--device-budget", "16MiB")["results"][0]
    assert row["total"] == 2 ** 31 + 11 and row["device_bytes"] <= 16 << 20


@test
def a_failure_on_one_rank_stops_all_and_leaves_the_next_run_whole():
    result = run(PROBE, "failing", "--n", 3 * 10 ** 5, "--slice-size", 1, "--at", 200003, "--json",
                 ranks=3)
    slices, = re.findall(r"after (\d+) slices: planted failure at 200003", result.stderr)
    assert int(slices) < 10 ** 5 and json.loads(result.stdout)["results"][0]["slices"] == 1000


@test
def a_rank_that_fails_sends_no_more_messages_in_a_larger_job():
    def messages(ranks):
        log = run(PROBE, "failing", "--n", 600, "--slice-size", 1, "--at", 0, ranks=ranks,
                  env=fault("count", rank=0)).stderr
        assert "failure at 0" in log
        return int(re.search(r"traffic: (\d+) messages", log)[1])

    assert messages(2) == messages(6)


@cases([(0, ["'x'", "neighbours"]), (1, ["'x'", "'y'"]), (2, ["'t'", "'y'"]), (3, ["'x'", "data"]),
        (4, ["'x'", "FERRY_IN"]), (5, ["'x'", "element_size"]), (6, ["'x'", "large"]),
        (8, "ranks")])
def misuse_is_refused(which, words):
    refuses(PROBE, "misuse", "--which", which, saying=words, ranks=2)


@cases([(7, "1 KiB"), (9, ["'x'", "target data"])])
def misuse_of_a_device_is_refused(which, words):
    need(backend() != "host", "a device")
    refuses(PROBE, "misuse", "--which", which, "--device-budget", "1KiB", saying=words)


@test
def a_trace_ends_after_20000_slices():
    log = run(PROBE, "totals", "--n", 20001, "--slice-size", 1, "--trace", "trace.json").stderr
    assert len(events("kernel")) == 20000 and "20000" in log


main()
