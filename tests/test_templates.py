"""The installed templates and their examples, copied and built outside the tree as a user would."""
import functools
import json
import math
import os
import re
from pathlib import Path

import numpy as np

from harness import (BUILT_FOR, SOURCE, backend, built_with, cases, main, module, need, need_disk,
                     refuses, report, run, start, test)
from installed import build, install, make, template_files


@functools.lru_cache(maxsize=None)
def built(template, example=None, *edits):
    """Returns the program's path. `edits` are pairs of old and new text in kernel.c."""
    files = template_files(install() / "share/ferry" / template, example)
    for old, new in edits:
        assert old in files["kernel.c"]
        files["kernel.c"] = files["kernel.c"].replace(old, new)
    return build(files)


@functools.lru_cache(maxsize=None)
def built_from(source):
    makefile = (install() / "share/ferry/template/Makefile").read_text()
    return build({"main.c": source, "Makefile": makefile})


def helper(name):
    return built_from((SOURCE / "tests/helpers" / name).read_text())


TEMPLATES = ("template", "template-plain")


@cases(TEMPLATES)
def make_check_passes(template):
    make(Path(built(template)).parent, "check",
         "ARGS=--device host" if backend() != BUILT_FOR else "ARGS=")


@cases((template, *case) for template in TEMPLATES
       for case in [((0,), 1), ((1,), 3), ((), 2), ((7, 11, 5), 3)])
def files_of_any_shape(template, shape, ranks):
    x = np.asarray(np.random.default_rng(0).normal(size=shape), ">f4", order="F")
    np.save("x.npy", x)
    row = report(built(template), "--input", "x.npy", "--output", "y.npy", "--slice-size", 17,
                 ranks=ranks)["results"][0]
    assert row["verified"] and row["n"] == x.size and np.load("y.npy").shape == shape
    np.testing.assert_allclose(np.load("y.npy"), 3 * x.astype(float) ** 2 + 1, rtol=1e-15)


@cases(TEMPLATES)
def the_speed_up_is_reported_with_a_verdict(template):
    document = report(built(template), "--n", 50000, env={"OMP_NUM_THREADS": "3"})
    row = document["results"][0]
    assert np.isclose(row["speedup"], row["cpu_seconds"] / row["seconds"])
    assert row["speedup_without_transfers"] > 0 and "GPU" in document["remarks"][-1]


@cases(TEMPLATES)
def a_nan_fails_and_leaves_the_earlier_output(template):
    np.save("x.npy", [1, 2, 3, 4, np.nan, 6, np.nan])
    Path("y.npy").write_text("earlier")
    refuses(built(template), "--input", "x.npy", "--output", "y.npy", "--slice-size", 2,
            saying=["y[4]", "NaN"], status=1, ranks=3)
    assert Path("y.npy").read_text() == "earlier" and len(os.listdir()) == 2


@test
def the_first_wrong_index_is_named_with_both_values():
    need(backend() != "host", "a device")
    program = built("template", None, ('#include "loop.h"', '#include "loop.h"\n#include <omp.h>'),
                    ("size = slice->size", "size = slice->size, begin = slice->begin"),
                    ("3 * x[i] * x[i] + 1", "begin + i >= 321 && !omp_is_initial_device() ? 5 : 7"))
    refuses(program, "--n", 1000, "--slice-size", 10, ranks=2, status=1,
            saying=["y[321]", " 5 ", " 7 "])


MISTAKES = {
    "a slice's index": ([("x[i] + 1", "i")], "slice->begin + i"),
    "a changed input": ([("const double *x", "double *x"), ("x[i] + 1", "x[i] + 1, x[i] *= 2")],
                        "changes 'x'"),
    "a loop too long": ([("i < size", "i <= size")], "past the end"),
    "an unwritten integer": ([("double *y", "int64_t *y"), ("i = 0", "i = 1"),
                              ("OUT, .type = FERRY_F64", "OUT, .type = FERRY_I64")], "y[0]"),
}


@cases(MISTAKES)
def a_beginners_mistake_fails_the_check(mistake):
    edits, words = MISTAKES[mistake]
    refuses(built("template", None, *edits), "--n", 1000, "--slice-size", 99, saying=words,
            status=1)


@test
def a_total_without_its_reduction_gets_a_warning():
    need(BUILT_FOR != "amdgcn", "a maths library on the device")
    result = run(built("template", "rows", ("reduction(+ : sum)", "")), "--n", 1)
    assert "'sum'" in result.stderr and "'longest'" not in result.stderr


@test
def an_output_replaces_an_input_of_a_wider_type_only_by_force():
    np.save("x.npy", np.array([1, 2], "longdouble") / 3)
    need(np.load("x.npy").itemsize > 8, "a long double")
    in_place = (built("template"), "--input", "x.npy", "--output", "./x.npy")
    refuses(*in_place, saying="--force", ranks=2)
    run(*in_place, "--force")
    run(*in_place)
    np.testing.assert_allclose(np.load("x.npy"), 3 * np.array([4 / 3, 7 / 3]) ** 2 + 1)


@test
def the_trace_never_replaces_an_array():
    np.save("x.npy", [1])
    refuses(built("template"), "--input", "x.npy", "--trace", "./x.npy", saying=["'x'", "trace"])


@cases([("map(from : y", "map(to : y"), ("map(to : x", "map(from : x")])
def a_wrong_map_direction_fails_the_plain_check(old, new):
    need(backend() != "host", "a device")
    refuses(built("template-plain", None, (old, new)), "--n", 1000, saying="map", status=1)


@test
def an_array_may_be_changed_in_place():
    program = built("template", None, ("FERRY_OUT", "FERRY_IN_OUT"),
                    ("map(from : y", "map(tofrom : y"), ("y[i] = ", "y[i] += "))
    assert report(program, "--n", 100)["results"][0]["verified"]
    np.save("x.npy", np.arange(9))
    np.save("y.npy", np.ones(9))
    run(program, "--input", "x.npy", "--input-y", "y.npy", "--output", "y.npy", ranks=2)
    assert (np.load("y.npy") == 3 * np.arange(9) ** 2 + 2).all()


@cases([(5, 1, 6), (1009, 3, 2), (100003, 4096, 1)])
def the_filter_is_numpys(n, slice_size, ranks):
    generator = np.random.default_rng(n)
    x, weights = generator.normal(size=n), generator.normal(size=17)
    np.save("x.npy", x)
    np.save("w.npy", weights)
    program = built("template", "filter")
    run(program, "--input", "x.npy", "--input-weights", "w.npy", "--output", "y.npy",
        "--slice-size", slice_size, ranks=ranks)
    np.testing.assert_allclose(np.load("y.npy"), np.correlate(np.pad(x, 8), weights), atol=1e-13)
    assert report(program, "--n", n, ranks=ranks)["results"][0]["verified"]


@test
def option_prices_match_an_integral_of_the_payoff():
    need(BUILT_FOR != "amdgcn", "a maths library on the device")
    spot, strike, years = np.random.default_rng(0).uniform([50, 50, 0.2], [150, 150, 3], (23, 3)).T
    arguments = []
    for name, values in (("spot", spot), ("strike", strike), ("years", years)):
        np.save(name, values)
        arguments += [f"--input-{name}", f"{name}.npy"]
    program = built("template", "options")
    run(program, *arguments, "--output-call", "call.npy", "--output-put", "put.npy", ranks=2)

    z, step = np.linspace(-10, 10, 40001, retstep=True)
    z = z[:, None]
    gain = spot * np.exp((0.02 - 0.3 ** 2 / 2) * years + 0.3 * np.sqrt(years) * z) - strike
    weight = np.exp(-z * z / 2 - 0.02 * years) * step / math.sqrt(2 * math.pi)
    np.testing.assert_allclose(np.load("call.npy"), (weight * gain.clip(0)).sum(0), atol=1e-5)
    np.testing.assert_allclose(np.load("put.npy"), (weight * (-gain).clip(0)).sum(0), atol=1e-5)
    if built_with("HDF5"):
        h5py = module("h5py")
        with h5py.File("book.h5", "w") as book:
            book.create_dataset("spot", data=spot, chunks=(5,), compression="gzip")
        run(program, *arguments, "--input-spot", "book.h5:/spot", "--output-call", "book.h5:/call",
            "--output-put", "book.h5:/put", ranks=2)
        with h5py.File("book.h5") as book:
            assert all((book[name][:] == np.load(name + ".npy")).all()
                       for name in ("spot", "call", "put"))
    refuses(program, *arguments[:4], saying="--input-years")
    np.save("years", years[1:])
    refuses(program, *arguments, saying="years.npy")


@test
def row_lengths_and_their_totals_are_numpys():
    need(BUILT_FOR != "amdgcn", "a maths library on the device")
    rows = np.random.default_rng(0).normal(size=(13, 31, 96)).astype("f4")
    np.save("rows.npy", rows)
    program = built("template", "rows")
    document = report(program, "--input", "rows.npy", "--output", "y.npy", "--slice-size", 9,
                      ranks=2)
    lengths = np.linalg.norm(rows.astype(float), axis=2)
    np.testing.assert_allclose(np.load("y.npy"), lengths, rtol=1e-14)
    np.testing.assert_allclose([row["total"] for row in document["results"][1:4]],
                               [lengths.sum(), lengths.min(), lengths.max()], rtol=1e-13)
    np.save("rows.npy", rows.T)
    refuses(program, "--input", "rows.npy", saying="96")


@cases([("library.md", 499999500000), ("porting.md", None)])
def the_manuals_programs_build_and_run(page, value):
    blocks = re.findall(r"```c\n(.*?)```", (SOURCE / "docs" / page).read_text(), re.S)
    program, = (block for block in blocks if "int main" in block)
    output = run(built_from(program), "--json", ranks=2).stdout
    assert (json.loads(output)["results"][0]["value"] if output else None) == value


@test
def a_file_is_streamed_and_never_held_whole():
    need("sanitize" not in os.environ["FERRY_CFLAGS"], "memory that is not a sanitizer's")
    need_disk(2)
    n = 2 ** 27
    np.lib.format.open_memmap("x.npy", "w+", "f8", (n,))[-1] = 2  # a sparse file of 1 GiB
    process = start(built("template"), "--input", "x.npy", "--output", "y.npy", "--no-check")
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 and usage.ru_maxrss * 1024 < 8 * n * 0.75, usage
    assert np.load("y.npy", mmap_mode="r")[[0, n // 2, -1]].tolist() == [1, 1, 13]


@cases([8, 32])
def the_greatest_depth_runs(depth):
    rows = report(built("template"), "--n", 1e6, "--depth", depth)["results"]
    assert rows[0]["verified"]
    assert rows[-1]["depth"] == depth or backend() != "emulated"


@test
def a_guest_runs_at_every_limit_and_can_tell_a_checking_call():
    output = run(helper("pipeline_guest.c"), env={"OMP_NUM_THREADS": "3"}).stdout
    assert output.split() == ["1000", "1000", "8000", "1"]


@cases([("totals", '{"t", FERRY_SUM}', 8), ("arrays", '{"x", FERRY_IN}', 16)])
def one_total_or_array_too_many_fails_the_build(member, item, most):
    def source(count):
        return (f"#include <ferry/pipeline.h>\nferry_pipeline p = {{.{member} = "
                f"{{{', '.join([item] * count)}}}}};\nint main(void) {{ return 0; }}\n")

    built_from(source(most))
    try:
        built_from(source(most + 1))
    except AssertionError as failure:
        assert "error: excess elements" in str(failure)
    else:
        raise AssertionError(f"{most + 1} {member} were accepted")


@cases([("--damping 0", "0 1 0 -2"), ("--shift -1e-3 --step 2", "0 2 1 -0.001"),
        ("-.5 --shift=0", "-0.5 1 1 0")])
def a_real_option_may_be_zero_or_negative_if_declared_so(typed, values):
    assert run(helper("real_options.c"), *typed.split()).stdout.split() == values.split()


@cases([("--step", "0"), ("--damping", "-1e-9"), ("--shift", "-inf")])
def a_real_option_keeps_to_its_sign(option, value):
    refuses(helper("real_options.c"), option, value, saying=[option, f"'{value}'"])


@test
def one_slow_run_neither_moves_the_speed_up_nor_supports_a_claim():
    # Two calls check, four run on the CPU, and the device's last three are timed: 0, 60, 1800 ms.
    delay = "static int calls; usleep(++calls == 8 ? 0 : calls == 10 ? 1800000 : 60000);"
    program = built("template", None, ('"loop.h"', '"loop.h"\n#include <unistd.h>'),
                    ("double *y", delay + "double *y"))
    document = report(program, "--n", 1)
    assert document["results"][-1]["kernel_seconds"] >= 1.8
    assert document["results"][0]["speedup_without_transfers"] > 0.1
    assert not [remark for remark in document["remarks"] if "times as fast" in remark]


main()
