"""ferry-ladder's steps, at awkward sizes and on all devices."""
import collections
import re

from harness import backend, cases, fault, main, need, refuses, report, run, test

LADDER = "ferry-ladder"
STEPS = ("allocation", "movement", "slices", "overlap", "parallel", "distributed", "pipeline")


@cases(STEPS)
def what_each_step_prints(step):
    lines = run(LADDER, step).stdout.splitlines()
    expected = {"allocation": ["1 1 1 1 1"] * 2, "movement": ["2 2 2 2 2"]}
    assert [line for line in lines if re.fullmatch(r"[\d ]+", line)] == expected.get(
        step, [" ".join("2" * 32)])


@cases((step, n) for step in STEPS for n in (0, 1, 1009))
def awkward_sizes(step, n):
    row = report(LADDER, step, "--n", n, "--sliceSize", 97, "--seed", 3, "--intensity", 5,
                 "--repeats", 1, ranks=3 if step in STEPS[5:] else 1)["results"][0]
    assert (row["name"], row["n"], row["verified"]) == (step, n, True)


@test
def random_values_come_back_in_their_places():
    def values(*arguments, **options):
        text = report(LADDER, *arguments, "--n", 37, "--seed", 9, **options)["remarks"][0]
        return [int(word) for word in text.split()]

    def mix(x):
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9 % 2 ** 64
        x = (x ^ x >> 27) * 0x94d049bb133111eb % 2 ** 64
        return x ^ x >> 31

    expected = [(mix(9 + mix(index + 1)) >> 24) + 1 for index in range(37)]
    assert values("distributed", ranks=5) == values("pipeline", "--memory", "malloc") == expected


@test
def at_most_forty_elements_are_printed():
    assert report(LADDER, "slices", "-n", 41)["remarks"] == ["2 " * 40 + "..."]


@test
def a_large_array_gets_large_slices():
    assert report(LADDER, "slices")["results"][0]["slice_size"] == 4
    assert report(LADDER, "slices", "--n", "2e6")["results"][0]["slice_size"] > 10 ** 5


@cases([("overlap", 1, [0]), ("parallel", 1, [0, 1, 2, 3]), ("distributed", 2, [0, 1, 2, 3]),
        ("pipeline", 1, [0, 1, 2, 3])])
def the_runtime_confirms_that_each_device_did_a_share(step, ranks, devices):
    need(backend() == "emulated", "several devices")
    log = run(LADDER, step, "--repeats", 1, ranks=ranks, env={"LIBOMPTARGET_INFO": "32"}).stderr
    # Threads may split a line after its heading. Every device gets one copy when it is opened.
    copies = collections.Counter(map(int, re.findall(r"device (\d) info: ", log)))
    assert sorted(device for device in copies if copies[device] > 2) == devices, copies


@cases(["auto", "host"])
def many_small_nowait_regions(device):
    run(LADDER, "parallel", "--n", 3000, "--slice-size", 10, "--repeats", 20, "--device", device,
        env={"OMP_NUM_THREADS": "3"})


@test
def all_times_every_step_and_judges_overlap():
    document = report(LADDER, "all", "--n", 20000, "--repeats", 1, ranks=2)
    rows = document["results"]
    assert tuple(row["name"] for row in rows[:7]) == STEPS and all(row["verified"] for row in rows)
    assert [row["intensity"] for row in rows[7:9]] == [0, 4]
    assert "Overlap pays" not in document["remarks"][0], "one run has no spread to judge by"


@test
def no_gain_is_claimed_inside_the_spread():
    document = report(LADDER, "all", "--n", 1, "--device", 0, env=fault("noisy"))
    rows = [row for row in document["results"] if row["name"] == "overlap-gain"]
    assert any(row["gain"] > 1.15 for row in rows) and "Overlap pays" not in document["remarks"][0]
    assert not any(row["pays"] for row in rows)


@test
def a_gain_beyond_the_spread_is_claimed():
    # The clock jumps in the seven steps' 41 kernels and copies, and in four runs of slices.
    document = report(LADDER, "all", "--n", 1, "--device", 0,
                      env=fault("slow", seconds=1000, until=45))
    assert document["results"][7]["pays"] and "intensity 0" in document["remarks"][0]


@test
def a_steady_time_supports_a_conclusion():
    document = report(LADDER, "all", "--n", 1, "--device", 0, env=fault("slow", seconds=1000))
    assert {row["pays"] for row in document["results"][7:]} == {False}
    assert "no intensity" in document["remarks"][0]


@cases([("", "STEP"), ("climb", "'climb'"), ("slices --slice-size 0", "--slice-size 0"),
        ("slices --n -1", "'-1'"), ("slices --trace t.json", "--trace")])
def bad_options(typed, words):
    refuses(LADDER, *typed.split(), saying=words)


@cases(["movement", "distributed", "pipeline"])
def an_array_too_large_for_memory(step):
    refuses(LADDER, step, "--n", "2^55", saying="memory", status=3)


main()
