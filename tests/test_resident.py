"""Resident arrays, totals that are arrays and periodic neighbours, by helpers/resident_probe.c."""
import numpy as np

from harness import backend, cases, main, need, refuses, report, run, test

PROBE = "resident-probe"
ARRAY_BYTES = 300 * 8


@cases([(1, 120), (2, 24), (5, 10)])
def no_order_of_calls_fetches_and_changes_gives_an_old_value(ranks, histories):
    run(PROBE, "history", "--n", histories, ranks=ranks)


@cases([1, 2])
def a_later_call_moves_no_resident_array_and_has_a_slice_per_device(ranks):
    need(backend() != "host", "a device")
    document = report(PROBE, "traffic", ranks=ranks)
    rows = document["results"]
    assert [row["loaded_bytes"] for row in rows] == [2 * ARRAY_BYTES, 0, 0]
    assert all((row["resident_bytes"], row["streamed_bytes"], row["copied_back"])
               == (2 * ARRAY_BYTES, 0, False) for row in rows)
    assert rows[2]["slices"] == len(document["devices"]) and "stayed" in document["remarks"][0]


@cases([(2500, 2), (5400, 1)])
def what_does_not_fit_is_streamed_and_said_to_be(budget, streamed):
    need(backend() != "host", "a device")
    options = (PROBE, "traffic", "--device", 0, "--device-budget", budget)
    for row in report(*options)["results"]:
        assert row["streamed_bytes"] == streamed * ARRAY_BYTES and row["copied_back"]
        assert row["resident_bytes"] == (2 - streamed) * ARRAY_BYTES
    result = run(*options)
    assert result.stderr.count("do not fit") == 1 and "did not fit" in result.stdout


@cases([(1, 1), (3, 4), (5, 2), (211, 1), (300, 3)])
def files_stay_wrap_round_and_give_a_table_its_size(n, ranks):
    generator = np.random.default_rng(n)
    for k in range(2):
        np.save(f"from-{k}.npy", generator.integers(1000, size=n))
        np.save(f"table-{k}.npy", generator.integers(1, 50, size=3 + k * (n % 2), dtype="i2"))
    run(PROBE, "files", "--n", n, ranks=ranks)


@test
def a_table_needs_a_file_that_is_not_empty():
    np.save("from-0.npy", [1])
    np.save("table-0.npy", np.zeros(0))
    refuses(PROBE, "files", "--n", 1, saying=["'table'", "one element"])


@cases([(0, 2), (50, 1), (50, 3)])
def totals_of_every_type_and_kind_are_numpys(n, ranks):
    run(PROBE, "totals", "--n", n, ranks=ranks)
    for number, kind in enumerate(map(np.dtype, "f8 f4 i8 i4 u8 u4".split())):
        values = (np.arange(n) - 20).astype(kind)
        least, most = (-np.inf, np.inf) if kind.kind == "f" else (
            np.iinfo(kind).min, np.iinfo(kind).max)
        for how, (combine, start) in enumerate([(np.add, 0), (np.minimum, most),
                                                (np.maximum, least)]):
            expected = np.full(3, start, kind)
            combine.at(expected, np.arange(n) % 2, values)
            np.testing.assert_array_equal(np.load(f"{number}-{how}.npy"), expected, f"{kind} {how}")


@cases([("changed", 2, "'from'"), ("little", 1, "to[1]"), ("output", 2, "resident")])
def a_change_on_the_host_without_a_release_is_found(which, status, words):
    need(backend() != "host", "a device")
    refuses(PROBE, "misuse", "--which", which, saying=[words, "ferry_pipeline_release"],
            status=status, ranks=2)


@cases([("twice", "'again'"), ("narrow", ["'bins'", "32"]), ("no-size", ["'bins'", "table_size"]),
        ("ranks", "ranks"), ("aliased", ["'bins'", "'table'"])])
def misuse_is_refused(which, words):
    refuses(PROBE, "misuse", "--which", which, saying=words, ranks=2)


main()
