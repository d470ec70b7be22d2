"""Fields in files, pictures and checkpoints, against NumPy and h5py."""
import json
import os
import shutil
from pathlib import Path

import numpy as np

from grids import probe, random_grid, random_size, random_values, read_checkpoint, step, succeed
from harness import (SOURCE, backend, built_with, cases, finish, main, module, need, need_disk,
                     refuses, start, test)
from poisson import assert_same_bits


def generator(*salt):
    return np.random.default_rng(salt)


@cases([1, 2, 3, 6])
def files_of_any_layout_come_back_as_they_were(ranks):
    draw, steps, expected = generator(1, ranks), [], []
    h5py = module("h5py") if built_with("HDF5") else None
    for number in range(10):
        size, single = random_size(draw, ranks), int(draw.integers(2))
        values = random_values(draw, size, single)
        paths = [f"in{number}.npy", f"out{number}.npy"]
        np.save(paths[0], np.asarray(values, draw.choice(["<f8", ">f8"]), draw.choice(["C", "F"])))
        if h5py and number % 2:
            with h5py.File("in.h5", "a") as file:
                file.create_dataset(str(number), data=values, compression="gzip",
                                    chunks=tuple(draw.integers(1, np.add(values.shape, 1))))
            paths = [f"in.h5:/{number}", f"out.h5:/{number}"]
        steps += [step("grid", **random_grid(draw, size, ranks)), step("field", type=single),
                  step("read", path=paths[0]), step("write", path=paths[1]), step("clear")]
        expected.append((number, paths[1], values))
    succeed(steps, ranks=ranks)
    for number, path, values in expected:
        if path.endswith(".npy"):
            assert_same_bits(np.load(path), values)
        else:
            with h5py.File("out.h5") as file:
                assert_same_bits(file[str(number)][...], values)


THREADS = {"OMP_NUM_THREADS": "2"}


@cases([([1500, 1450], "<f8", "C"), ([2200001], ">f8", "C"), ([130, 140, 125], "<f4", "F")])
def large_files_pass_on_several_threads(size, dtype, order):
    values = random_values(generator(7), size, True).astype("f8")
    np.save("in.npy", np.asarray(values, dtype, order))
    succeed([step("grid", size=size), step("field"), step("read", path="in.npy"),
             step("write", path="out.npy")], "--device", "host" if backend() == "host" else 0,
            env=THREADS)
    assert_same_bits(np.load("out.npy"), values)


@test
def of_the_bad_values_in_several_bands_the_first_is_named():
    f = np.ones((2000, 1500))
    f[700, 5] = f[701:, 3] = np.nan
    np.save("f.npy", f)
    refuses("ferry-poisson", "--source", "f.npy", env=THREADS, saying="row 700, column 5")


@test
def leading_axes_of_length_one_are_dropped():
    values = np.random.default_rng(0).normal(size=(1, 1, 5, 7))
    np.save("in.npy", values)
    for size in ([7, 5], [7, 5, 1]):
        succeed([step("grid", size=size), step("field"), step("read", path="in.npy"),
                 step("write", path="out.npy")], ranks=2)
        assert_same_bits(np.load("out.npy"), values.reshape(size[::-1]))
    answers = probe([step("grid", size=[7]), step("field"), step("read", path="in.npy")])
    assert "(1, 1, 5, 7)" in answers[-1]["error"][1]


@cases([[2 ** 26], [512, 512, 256]])
def the_host_never_holds_a_second_field(size):
    need("sanitize" not in os.environ["FERRY_CFLAGS"], "memory that is not a sanitizer's")
    need_disk(1)
    np.lib.format.open_memmap("in.npy", "w+", "f4", tuple(size[::-1])).flat[-1] = 2
    peaks = []
    for more in ([], [step("read", path="in.npy"), step("write", path="out.npy")]):
        steps = [step("grid", size=size), step("field", type=1), *more]
        Path("steps.json").write_text(json.dumps(steps))
        process = start("grid-probe", "steps.json")
        _, status, usage = os.wait4(process.pid, 0)
        peaks.append(1024 * usage.ru_maxrss)
        assert status == 0 and "error" not in finish(process, None).stdout
    assert peaks[1] - peaks[0] < 2 ** 28 / 4
    assert np.load("out.npy", mmap_mode="r").ravel()[[0, -2, -1]].tolist() == [0, 0, 2]


@test
def a_picture_shows_the_middle_plane():
    need(built_with("LIBPNG"), "libpng")
    values = np.random.default_rng(0).normal(size=(7, 9, 11))
    np.save("u.npy", values)
    answers = succeed([step("grid", size=[11, 9, 7]), step("field"), step("read", path="u.npy"),
                       step("write", picture="u.png")], ranks=4)
    assert answers[-1]["range"] == [values[3].min(), values[3].max()]
    assert Path("u.png").read_bytes().startswith(b"\x89PNG")


@test
def neither_file_is_replaced_unless_both_can_be():
    need(built_with("LIBPNG"), "libpng")
    for name in ("u.npy", "u.png"):
        Path(name).write_text("earlier")
    answers = probe([step("grid", size=[5, 4]), step("field"),
                     step("write", path="u.npy", picture="no/u.png"),
                     step("write", path="no/u.npy", picture="u.png")], ranks=2)
    assert all("no/u." in answer["error"][1] for answer in answers[2:])
    assert Path("u.npy").read_text() == Path("u.png").read_text() == "earlier"
    assert sorted(os.listdir()) == ["steps.json", "u.npy", "u.png"]


def fields_of(types):
    return [step("field", slot, type=single) for slot, single in enumerate(types)]


def restored(path, grid, types, state_bytes, prefix):
    slots = list(range(len(types)))
    return [step("grid", **grid), *fields_of(types),
            step("restore", path=path, fields=slots, state="?" * state_bytes),
            *[step("write", slot, path=f"{prefix}-{slot}.npy") for slot in slots], step("clear")]


@cases([(1, 3), (4, 1), (2, 5), (6, 2)])
def a_checkpoint_restarts_on_other_ranks_and_devices(writers, readers):
    draw, saving, restoring, expected = generator(2, writers), [], [], []
    for number in range(6):
        size = random_size(draw, max(writers, readers))
        types = draw.integers(2, size=draw.integers(1, 5)).tolist()
        arrays = [random_values(draw, size, single) for single in types]
        state = "".join(draw.choice(list("abc"), draw.choice([0, 1, 8, 301])))
        saving += [step("grid", **random_grid(draw, size, writers)), *fields_of(types)]
        for slot, values in enumerate(arrays):
            np.save(f"in{number}-{slot}.npy", values)
            saving.append(step("read", slot, path=f"in{number}-{slot}.npy"))
        saving += [step("save", path=f"{number}.ckpt", fields=list(range(len(types))), state=state),
                   step("clear")]
        restoring += restored(f"{number}.ckpt", random_grid(draw, size, readers), types, len(state),
                              f"out{number}")
        expected.append((size, types, arrays, state))
    succeed(saving, ranks=writers)
    states = [answer["state"] for answer in succeed(restoring, ranks=readers) if "state" in answer]

    for number, (size, types, arrays, state) in enumerate(expected):
        head, stored = read_checkpoint(f"{number}.ckpt")
        assert head == {"fields": len(types), "size": (*size, 0, 0)[:3],
                        "singles": sum(single << k for k, single in enumerate(types))}
        assert stored.decode() == states[number] == state
        assert_same_bits(np.load(f"{number}.ckpt"), np.stack(arrays) if types[1:] else arrays[0])
        for slot, values in enumerate(arrays):
            assert_same_bits(np.load(f"out{number}-{slot}.npy"), values)


STORED = {"size": [4, 3, 2]}


@test
def the_stored_sample_of_several_fields_opens():
    shutil.copy(SOURCE / "tests/data/version-2-fields.ckpt", "c.ckpt")
    assert succeed(restored("c.ckpt", STORED, [0, 1], 7, "out"), ranks=2)[3]["state"] == "step 12"
    values = np.arange(24).reshape(2, 3, 4) / 7
    assert_same_bits(np.load("out-0.npy"), values)
    assert_same_bits(np.load("out-1.npy"), -values.astype("f4"))


@test
def a_checkpoint_of_other_fields_or_with_any_bit_flipped_is_refused():
    data = (SOURCE / "tests/data/version-2-fields.ckpt").read_bytes()
    Path("c.ckpt").write_bytes(data)
    others = [(STORED, [0], 7, "(2, 2, 3, 4)"), (STORED, [0, 0], 7, "field 1"),
              (STORED, [0, 1], 8, "7 bytes"), ({"size": [3, 4, 2]}, [0, 1], 7, "4, 3)")]
    steps = [one for grid, types, state_bytes, _ in others
             for one in restored("c.ckpt", grid, types, state_bytes, "out")]
    errors = [answer["error"] for answer in probe(steps, ranks=2) if "error" in answer]
    assert len(errors) == len(others)
    assert all(error[0] == 2 and other[-1] in error[1] for error, other in zip(errors, others))

    steps, draw = [step("grid", **STORED), *fields_of([0, 1])], generator(3)
    for at in range(128, len(data)):
        flipped = bytearray(data)
        flipped[at] ^= 1 << draw.integers(8)
        Path(f"{at}.ckpt").write_bytes(flipped)
        steps.append(step("restore", path=f"{at}.ckpt", fields=[0, 1], state="?" * 7))
    for answer in probe(steps, "--device", "host")[3:]:
        assert answer["error"][0] == 2 and answer["state"] == "?" * 7


@test
def a_checkpoint_at_its_limits():
    state, slots = "s" * 2 ** 20, list(range(64))
    answers = probe([step("grid", size=[3]), *fields_of([1] * 63 + [0]),
                     step("save", path="c.ckpt", fields=slots, state=state),
                     step("restore", path="c.ckpt", fields=slots, state=state.upper()),
                     step("save", path="c.ckpt", fields=slots, state=state + "s"),
                     step("save", path="c.ckpt", fields=slots + [0], state="")], "--device", "host")
    assert answers[-3] == {"state": state}
    assert "1048577" in answers[-2]["error"][1] and "not 65" in answers[-1]["error"][1]
    assert read_checkpoint("c.ckpt")[0]["singles"] == 2 ** 63 - 1


main()
