"""The harness's sample of cases: it follows the seed, and leaves no case out for good."""
import os
import re
import subprocess
import sys

from harness import SOURCE, main, sample, test

SUITE = """
from harness import cases, every_case, main
@cases(range(75))
def first(k): pass
@cases(range(75))
def second(k): pass
@every_case(range(75))
def whole(k): pass
main()
"""


def tap(**settings):
    env = {key: value for key, value in os.environ.items() if not key.startswith("FERRY_TEST_")}
    env.update({f"FERRY_TEST_{key}": value for key, value in settings.items()},
               FERRY_BACKEND="host")
    return subprocess.run([sys.executable, "-Bc", SUITE], cwd=SOURCE / "tests", env=env, check=True,
                          capture_output=True, text=True).stdout


def chosen(name, output):
    return [int(k) for k in re.findall(rf"(?m)^ok \d+ - {name}: (\d+)$", output)]


@test
def different_seeds_reach_every_case():
    reached = {k for seed in range(200) for k in sample("boundaries", 75, 5, f"{seed:012x}")}
    assert reached == set(range(75))


@test
def a_sample_follows_from_the_printed_seed_and_the_tests_name():
    output = tap(CASES="5", SEED="da92174")
    assert "\n# sampled with FERRY_TEST_CASES=5 FERRY_TEST_SEED=da92174\n" in output
    assert chosen("first", output) == sample("first", 75, 5, "da92174")
    assert len(chosen("second", output)) == 5
    assert chosen("second", output) != chosen("first", output)
    assert chosen("first", tap(CASES="5", SEED="f94e6c1")) != chosen("first", output)


@test
def every_case_is_never_sampled():
    assert chosen("whole", tap(CASES="1")) == list(range(75))


@test
def without_a_limit_all_cases_run_and_no_seed_is_printed():
    output = tap(SEED="1")
    assert chosen("first", output) == list(range(75)) and "#" not in output


main()
