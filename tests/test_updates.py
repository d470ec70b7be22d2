"""Adding to an HDF5 or netCDF file: its cost, kills, full disks, readers and other writers."""
import gzip
import os
import shutil
import signal
from pathlib import Path

import numpy as np

from array_files import as_read, contents, disk, h5, logged, netcdf, paused, save_h5
from harness import SOURCE, cases, finish, main, refuses, run, start, test, wait_for
from runs import STENCIL

FILES = ["a.h5", "a.nc"]
NEW = np.eye(40)


def opened(path, mode="r"):
    return netcdf(path, mode) if path.endswith(".nc") else h5(path, mode)


def large_file(path, size=300000, **options):
    """Too large to be worth copying for each array like in.npy."""
    np.save("in.npy", NEW)
    if path.endswith(".nc"):
        with netcdf(path, "w") as file:
            file.createDimension("n", size)
            file.createDimension("m", 9)
            file.createVariable("f", "i8", "n")[:] = np.arange(size)
            for k in range(20):
                file.createVariable(f"u/{k}", "i8", "m")[:] = k
        return
    with h5(path, "w", **options) as file:
        file["f"] = np.arange(size)
        for k in range(20):  # so that a name more changes several blocks that must agree
            file[f"u/{k}"] = np.full(9, k)


def assert_whole(path, *added, replaced=None):
    with opened(path) as file:
        assert (file["f"][:] == np.arange(len(file["f"]))).all()
        for k in range(20):
            values = file[f"u/{k}"][:]
            assert values.tolist() == [k] * 9 or (k == replaced and (values == NEW).all())
        assert all((file[name][:] == NEW).all() for name in added)


def bytes_written():
    return sum(size for size, _ in logged("copy") + logged("pwrite"))


@cases([("a.h5", {}), ("a.h5", {"libver": "latest", "userblock_size": 512}), ("a.nc", {})])
def a_series_of_jobs_copies_a_large_file_once(path, options):
    large_file(path, 2200000, **options)
    run("array-copy", "in.npy", path + ":/first")
    names, env = ["/u/new", "/u/end", "/a/new/group", "/u/3"], disk(file=path)
    for name in names:
        run("array-copy", "in.npy", f"{path}:{name}", env=env, ranks=1 + (name == "/u/3"))
    assert bytes_written() < os.path.getsize(path) / 10
    assert_whole(path, "first", *names, replaced=3)
    assert sorted(os.listdir()) == [path, path + ".ferry-spare", "in.npy"]

    with opened(path, "a") as file:  # its size stays the same
        file["u/5"][0] = 77
    os.chmod(path, 0o640)
    run("array-copy", "in.npy", path + ":/last")
    assert as_read(path + ":/u/5")[0] == 77 and os.stat(path).st_mode & 0o777 == 0o640


@cases(["a.h5:/u%d", "a.nc"])
def one_jobs_snapshots_cost_what_their_bytes_cost_and_leave_no_spare(output):
    large_file(output[:4])
    run(STENCIL, "--size", 100, "--steps", 60, "--snapshot-every", 1, "--output",
        output.replace(".nc", ".nc:/v").replace("/u", "/v"), env=disk(file=output[:4]))
    assert bytes_written() < 5 * os.path.getsize(output[:4])
    assert_whole(output[:4])
    assert sorted(os.listdir()) == [output[:4], "in.npy"]


@cases(FILES)
def a_reader_and_a_hard_link_keep_the_old_file(path):
    large_file(path, 2200000)
    with open(path, "rb") as old, opened(path):
        before = Path(path).read_bytes()
        run("array-copy", "in.npy", path + ":/u/new")
        run("array-copy", "in.npy", path + ":/u/next")
        assert old.read() == before
    os.link(path, "backup")
    before = Path("backup").read_bytes()
    for name in ("end", "last"):
        run("array-copy", "in.npy", f"{path}:/u/{name}")
    assert Path("backup").read_bytes() == before
    assert_whole(path, "u/new", "u/next", "u/end", "u/last")


@test
def what_another_program_adds_meanwhile_is_kept():
    save_h5("a.h5", [4], "e")
    np.save("in.npy", np.eye(3))
    with paused("in.npy", "pread 3", "array-copy", "in.npy", "a.h5:/u") as process:
        assert list(Path().glob("a.h5.partial-*"))
        save_h5("a.h5", [5])
    finish(process)
    with h5("a.h5") as file:
        assert file["f"][0] == 5 and (file["u"][:] == np.eye(3)).all()


@cases([("a.h5", 20), ("a.h5", 200), ("a.nc", 20), ("a.nc", 200)])
def two_jobs_that_write_one_file_lose_nothing(path, size):
    opened(path, "w").close()
    jobs = [start(STENCIL, "--size", size, "--steps", 20, "--snapshot-every", 1, "--output",
                  f"{path}:/{name}%d") for name in "ab"]
    for job in jobs:
        finish(job)
    with opened(path) as file:
        assert all((file[f"a{k}"][:] == file[f"b{k}"][:]).all() for k in range(1, 21))
    assert os.listdir() == [path]


@cases(FILES)
def a_job_reads_a_file_while_another_adds_to_it(path):
    large_file(path)
    writer = start(STENCIL, "--size", 20, "--steps", 150, "--snapshot-every", 1, "--output",
                   path + ":/v%d")
    wait_for(lambda: os.path.exists(path + ".ferry-spare"), writer)
    run("array-copy", path + ":/u/7", "copy%d", "--files", 40)
    finish(writer)
    for k in range(40):
        assert Path(f"copy{k}").read_bytes().endswith(np.full(9, 7.).tobytes()), k


@cases([("a.h5", "/u/new", "kill"), ("a.h5", "/u/3", "fail"), ("a.nc", "/u/3", "kill"),
        ("a.nc", "/u/new", "fail")])
def a_kill_or_a_full_disk_at_any_write(path, name, fault):
    large_file(path)
    shutil.copy(path, "first")
    before = contents()
    run("array-copy", "in.npy", f"{path}:{name}", env=disk(file=path))
    writes, statuses = len(logged("pwrite")), set()
    for write in {*range(1, writes, 1 + writes // 16), writes}:
        shutil.copy("first", path)
        status = run("array-copy", "in.npy", f"{path}:{name}", status=None,
                     env=disk(file=path, fault=f"pwrite {write} {fault}")).returncode
        statuses.add(status)
        assert status != 3 or contents() == before, (write, os.listdir())
        assert_whole(path, *[name] * (status == 0), replaced=3)
        if fault == "kill":  # a spare that was cut short must not be used
            run("array-copy", "in.npy", path + ":/next")
            assert_whole(path, "next", replaced=3)
    assert statuses == ({-signal.SIGKILL} if fault == "kill" else {0, 3}), statuses


@cases([("a.h5.partial", 2), ("a.h5.ferry-spare", 1)])
def term_leaves_nothing_beside_the_file(file, write):
    large_file("a.h5")
    with paused(file, f"pwrite {write}", "array-copy", "in.npy", "a.h5:/u/new") as process:
        process.terminate()
        finish(process, -signal.SIGTERM)
    assert_whole("a.h5")
    assert sorted(os.listdir()) == ["a.h5", "in.npy"]


@cases([3, 300000])
def a_ranks_failure_leaves_the_file_as_it_was(size):
    save_h5("a.h5", np.arange(size), "u")
    np.save("in.npy", np.eye(3))
    before = contents()
    refuses("array-copy", "in.npy", "a.h5:/u", "--fail", 1, saying="planted", status=3, ranks=2)
    assert contents() == before


@cases([("series.h5:/u/7", "copy.npy"), ("in.npy", "series.h5:/more")])
def a_journal_that_a_killed_run_of_release_0_2_left_is_replayed(source, target):
    sample = SOURCE / "tests/data/journal-1"
    Path("series.h5").write_bytes(gzip.decompress((sample / "series.h5.gz").read_bytes()))
    shutil.copyfile(sample / "series.h5.ferry-journal", "series.h5.ferry-journal")
    np.save("in.npy", NEW)

    def is_whole():
        try:
            with h5("series.h5") as file:
                return (file["u/new"][:] == np.eye(4)).all() and len(list(file["u"])) == 21 and all(
                    (file[f"u/{k}"][:] == k).all() for k in range(20))
        except (KeyError, RuntimeError, OSError):
            return False
    assert not is_whole()
    run("array-copy", source, target)
    assert is_whole() and not os.path.exists("series.h5.ferry-journal")


main()
