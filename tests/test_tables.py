"""Tables of numbers in text, as programs, people and spreadsheets save them."""
import os
import re
from pathlib import Path

import numpy as np

from array_files import (check_read, check_refused, is_same, read_all, refused, with_damage,
                         written)
from harness import cases, main, module, refuses, run, test
from stencils import program

VALUES = np.array([[1.5, -2, 3e-7], [4, 5.25, 6e20]])
STENCIL = program("stencil")


def encoded(examples):
    return [(text.encode(), *rest) for text, *rest in examples]


@test
def what_numpy_writes_comes_back_with_the_same_bits():
    values = np.random.default_rng(0).integers(2 ** 64, size=(300, 7), dtype="u8").view("f8")
    values[~np.isfinite(values)] = 0
    values[0] = [-0., 5e-324, np.finfo("f8").max, np.inf, -np.inf, np.nan, 0.1]
    files = [written(lambda file: np.savetxt(file, values, form, separator, header="a b"))
             for separator in (" ", ",", "\t", ";", ", ", ",\t") for form in ("%.18e", "%26.17g")]
    for found in read_all(files):
        assert is_same(found, values) and found.tobytes() == values.tobytes(), found


@test
def what_pandas_writes_is_read_without_its_header_and_index():
    pandas = module("pandas")
    named = pandas.DataFrame(VALUES, columns=["x", "y (m)", "k, 2"])
    numbered = pandas.DataFrame(VALUES)
    forms = [{"sep": separator, "encoding": encoding, "quoting": quoting} for separator in ",;\t"
             for encoding in ("utf-8", "utf-8-sig", "utf-16") for quoting in (0, 1, 2)]
    check_read([(written(lambda file: frame.to_csv(file, **form, **options)), VALUES)
                for form in forms for frame, options in [
                    (named, {}), (named, {"index": False}), (numbered, {}),
                    (numbered, {"index": False, "header": False})]])
    pivot = pandas.DataFrame(VALUES, np.arange(len(VALUES)) + 0.5, [0.5, 1.5, 2.5])
    gap = named.copy()
    gap.iloc[0] = np.nan
    check_refused([(written(lambda file: frame.to_csv(file, **options)), *saying)
                   for frame, options, *saying in [
                       (numbered, {"index": False}, "line 1", "may be a header"),
                       (numbered.iloc[:, 0], {"index": False}, "line 1", "may be a header"),
                       (pivot, {}, "line 1", "are labels"),
                       (pivot.rename_axis("y"), {}, "line 1", "'y'", "are labels"),
                       (pandas.concat([named] * 2, ignore_index=True), {"index_label": "row"},
                        "line 2", "counts the rows"),
                       (named[::-1], {}, "line 3", "does not count the rows"),
                       (gap, {"index": False}, "line 2", "empty"),
                       (gap.x, {"index": False}, "line 2", "empty"),
                       (gap, {}, "line 2", "empty"),
                       (named, {"sep": ";", "decimal": ","}, "line 2", "decimal comma"),
                       (named, {"decimal": ",", "index": False}, "line 2", "decimal comma")]])


def saved_somehow(values, draw):
    def pick(*choices):
        return choices[draw.integers(len(choices))]

    separator, columns = pick(",", ";", "\t", " ", "   ", ", ", " ; "), values.shape[1]
    quote, tail = pick("", "", '"'), pick("", "", separator)
    empty = pick("", separator * (columns - 1))
    lines = pick([], ["Températures of run 7 (°C): a long title of more words than columns"
                      if columns < 10 else "Températures"], ["Survey" + empty, empty], ["sep=;"])
    lines += pick([], ["# 1 2 3"], ["% 4,5"])
    lines += pick([], [separator.join(f"{quote}x{k}{quote}" for k in range(columns))])
    for row in values:
        lines.append(separator.join(quote + repr(value) + quote for value in row) + tail
                     + pick("", "", "", " # 9"))
        lines += pick([], [], [], ["#1,2"])
    end = pick("\n", "\r\n", "\r", "\r\r\n")
    text = end.join(lines + [empty] * pick(0, 1, 3)) + pick("", end)
    mark, encoding = pick(("", "utf-8"), ("", "cp1252"), ("\ufeff", "utf-8"),
                          ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"))
    return (mark + text).encode(encoding)


@cases([(1, ()), (2, ("--split", "columns")), (2, ("--box", "37x2"))])
def a_table_is_the_same_however_it_is_saved(ranks, arguments):
    draw, examples = np.random.default_rng(ranks + len(arguments)), []
    for _ in range(200):
        values = draw.normal(size=(draw.choice([1, 2, 9, 300]), draw.choice([1, 2, 3, 11])))
        expected = values[:, 0] if values.shape[1] == 1 else values
        examples.append((saved_somehow(values, draw), expected))
    check_read(examples, *arguments, ranks=ranks)


@test
def other_spellings():
    check_read(encoded([
        ("1.5D+03 +2 .5 5.\n", [[1500, 2, 0.5, 5]]), ("7", [7]), ("0\n0.5\n1\n", [0, 0.5, 1]),
        ("1,2\r\n3,-4\r\n\x1a", [[1, 2], [3, -4]]), ("x,y\n0,1\n2,3\n", [[0, 1], [2, 3]]),
        ('"","a","b"\n"1",5,6\n"2",7,8\n', [[5, 6], [7, 8]]), ("001,002,003\n", [[1, 2, 3]]),
        ("CDF,MATLAB\n\n1,2\n", [[1, 2]]),
        ("1, 2\n", [[1, 2]]), ("0.0\n3\n", [0, 3]), ("# k\n0\n3\n", [0, 3]),
        ("x y\nm m\n  1   2  \n", [[1, 2]]),
        (" ".join(["1"] * 100000), np.ones((1, 100000)))]))


@test
def what_is_ambiguous_or_incomplete_is_refused_with_its_line():
    check_refused(encoded([
        ("1,5;2,5\n3,5;4\n", "line 1", "decimal comma"), ("1,5\t2\n", "line 1", "decimal comma"),
        ("a b\n1,5 2,5\n", "line 2", "decimal comma"), ("1,5\n2,05\n", "line 2", "decimal comma"),
        ("1;2\n3;4,5\n", "line 2", "decimal comma"), ("1,5;2\n3;4\n", "line 1", "decimal comma"),
        ('"1,000",2\n', "line 1", "thousands"), ("1\n2,5\n", "line 2", "decimal points"),
        ("1,5\n2\n", "line 2", "decimal points"), ("1,5;2,5\n3;4\n", "line 1", "decimal comma"),
        ("1,5\n-2,25\n", "line 1", "decimal comma"), ("k\n1,5E-03\n", "line 2", "decimal comma"),
        ("0\n1.5\n2.5\n", "line 1", "header"), ("0\n3\n4\n", "line 1", "header"),
        ("1,2,3\n4,,6\n", "line 2", "column 2 is empty"), ("1,,3\n4,5,6\n", "line 1", "empty"),
        ("1\t2\n\t4\n", "line 2", "column 1 is empty"), ("1,2,\n4,5,6\n", "line 2", "3 values"),
        ("a,b,c\n1,2,\n", "line 2", "column 3 is empty"), ("1\n\n3\n", "line 2", "empty"),
        ("# c\r\n1 2 3\r\n4 5\r\n", "line 3", "2 values", "has 3"),
        ("1,2\n#N/A,4\n", "line 2", "#N/A"), ("#DIV/0!,2\n3,4\n", "line 1", "#DIV/0!"),
        ("a;b\nErr:502;Err:502\n3.5;4\n", "line 2", "Err:502"),
        ("x;y;f\n0.5;0.5;1\n1.5;0.5;2\n", "line 2", "lists points"),
        ("NA\n1\n", "line 1", "'NA'"), ("1.2.3\n4\n", "line 1", "1.2.3"),
        ("x,2\n3,4\n", "line 1", "'x'"), ("\u22121\n2\n", "line 1", "not a number"),
        ("1,2\n3,4\nTotal,6\n", "line 3", "Total"), ("1 1e999\n", "line 1", "1e999"),
        ("2024-01-05,1\n", "line 1", "2024-01-05"), ("5%,6%\n", "line 1", "5%"),
        ("k\nabout 5\n6\n", "line 2", "about"), ("k\n\uff15\n6\n", "line 2", "not a number"),
        ("1\n" * 3000 + "\0\0", "line 3001", "zero byte")]))


@test
def prose_and_raw_bytes_are_no_tables():
    draw = np.random.default_rng(1)
    check_refused([(b"Dear reader,\nthis is prose.\n", "not a table"), (b"\n\n", "not a table"),
                   (b"x,y\n", "not a table"), (b"a line\n" * 9 + b"42\n", "9 lines of text"),
                   (b'{"a": [\n1,\n2\n]}\n', "line 4"), ("1,2".encode("utf-16-le"), "raw data"),
                   *((start + draw.bytes(size),) for start in (b"", b"\xff\xfe")
                     for size in draw.integers(16, 9999, 100))])


@test
def a_damaged_table_is_refused_or_read_as_python_reads_it():
    draw = np.random.default_rng(2)
    clean = written(lambda file: np.savetxt(file, draw.normal(size=(4, 3)), "%.3f", ","))
    files = [with_damage(clean, draw) for _ in range(300)]
    for at in draw.integers(len(clean), size=1200):
        letter = draw.choice(list("1,.-e \n"))
        files.append(clean[:at] + letter.encode() + clean[at + draw.integers(2):])
    read = [(stored, found) for stored, found in zip(files, read_all(files))
            if not isinstance(found, str)]
    for stored, found in read:
        words = re.findall(rb"[^\s,]+", re.sub(rb"(?m)^[#%].*", b"", stored))
        assert found.ravel().tolist() == [float(word) for word in words], stored
    assert 100 < len(read) < 1000


@test
def a_solve_takes_its_fields_and_boundary_values_from_tables():
    draw = np.random.default_rng(3)
    arrays = {"source": draw.normal(size=(5, 7)), "west": draw.normal(size=5),
              "north": draw.normal(size=(1, 7))}
    for name, values in arrays.items():
        np.save(name, values)
        np.savetxt(name + ".csv", values, delimiter=";", header="values", comments="")
    for suffix in ("npy", "csv"):
        run("ferry-poisson", *(f"--{name}={name}.{suffix}" for name in arrays), "--output",
            f"of-{suffix}.npy", ranks=2)
    assert Path("of-csv.npy").read_bytes() == Path("of-npy.npy").read_bytes()


@test
def a_stencil_takes_points_and_signals_from_tables_and_writes_its_traces_as_one():
    arrays = {"probe-file": [[3, 4], [7, 2]], "source-file": [[4, 4]],
              "signals": np.sin(np.arange(9.))}
    for name, values in arrays.items():
        np.save(name, values)
        np.savetxt(name + ".csv", values, "%.18e" if name == "signals" else "%d", ",")
    for suffix in ("npy", "csv"):
        run(STENCIL, "--size", 9, "--steps", 9, "--traces", "t." + suffix,
            *(f"--{name}={name}.{suffix}" for name in arrays), ranks=2)
    frame = module("pandas").read_csv("t.csv", float_precision="round_trip")
    assert list(frame) == ["u_x3_y4", "u_x7_y2"]
    assert frame.values.tobytes() == np.load("t.npy").tobytes() and frame.values.any()
    assert not [name for name in os.listdir() if name.startswith("t.csv.")]


@cases(["x,y 0,4 1,2 2,5", "Y,X 4,0 2,1 5,2", ",y,x 0,4,0 1,2,1 2,5,2"])
def a_list_of_points_follows_its_header(lines):
    Path("p.csv").write_text(lines.replace(" ", "\n"))
    run(STENCIL, "--size", 9, "--steps", 1, "--probe-file", "p.csv", "--traces", "t.csv")
    assert Path("t.csv").read_text().split()[0] == "u_x0_y4,u_x1_y2,u_x2_y5"


@test
def a_run_that_stops_before_its_first_step_keeps_the_name_of_its_traces():
    command = (STENCIL, "--size", 9, "--probes", "3,4", "--traces", "t.csv", "--checkpoint",
               "c.ckpt", "--resume", "--steps", 5)
    for _ in range(2):
        run(*command, "--time-limit", 1e-9, status=5)
        assert sorted(os.listdir()) == ["c.ckpt", "t.csv", "t.csv.traces.npy"]
    run(*command)
    assert np.loadtxt("t.csv", skiprows=1).shape == (5,)


@test
def no_output_replaces_a_table_by_mistake():
    np.save("in.npy", VALUES)
    for name in ("k.dat", "k.vti", "p.csv"):
        Path(name).write_text("3,4\n")
    refused("in.npy", "k.dat", "a table of numbers")
    refused("in.npy", "p.csv", "Name a .npy file")
    refuses(STENCIL, "--size", 9, "--output", "k.vti", saying="a table of numbers")
    refuses(STENCIL, "--size", 9, "--probe-file", "p.csv", "--traces", "p.csv", saying="p.csv")
    assert {Path(name).read_text() for name in ("k.dat", "k.vti", "p.csv")} == {"3,4\n"}


main()
