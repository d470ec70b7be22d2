"""What every program does alike: options, reports, devices, launchers and errors."""
import csv
import io
import os
import pty
import signal

import numpy as np

from harness import (BUILT_FOR, OVER_TCP, backend, cases, finish, main, need, on_gpu, refuses,
                     report, run, start, test)

SMALL = ("ferry-poisson", "--nx", 20, "--ny", 20, "--iterations", 2)
COPY = ("array-copy", "in.npy", "out.npy")


def need_emulated():
    need(backend() == "emulated", "emulated devices")


def places(document):
    return [(device["rank"], device["id"]) for device in document["devices"]]


@cases([1, 3])
def help_and_version_are_printed_once(ranks):
    text = run("ferry-poisson", "--nx", "wrong", "--help", ranks=ranks).stdout
    assert text.count("Usage: ferry-poisson") == 1 and "Examples:" in text
    assert "(default: f64)" in text and max(map(len, text.splitlines())) <= 80
    assert run("ferry-poisson", "--version", ranks=ranks).stdout.count("(Ferry)") == 1


@test
def counts_in_any_spelling():
    row = report("ferry-poisson", "--nx=2^5", "--ny", "1_1", "--iterations", "1e1")["results"][0]
    assert (row["nx"], row["ny"], row["iterations"]) == (32, 11, 10)


@cases([("--nx 2", "least is 3"), ("--nx -5", "'-5'"), ("--nx 2^64", "'2^64'"), ("--nx=", "empty"),
        ("--tolerance nan", "'nan'"), ("--tolerance 0", "'0'"), ("--spacing 0,5", "'0,5'"),
        ("--precision f16", "f64|f32"), ("--output --json", "--output needs a value"),
        ("--itrations 5", "unknown option"), ("--iteration 5", "did you mean --iterations"),
        ("stray", "'stray'"), ("--json=1", "takes no value"), ("--json --csv", "not both"),
        ("--device gpu", "'gpu'"), ("--spacing 1e200", "--spacing")])
def bad_options(typed, words):
    refuses(*SMALL, *typed.split(), saying=words)


@test
def an_error_is_printed_once_for_all_ranks():
    refuses(*SMALL, "--fuse", 0, saying="--fuse 0", ranks=4)


@test
def a_job_over_tcp_ends():
    """On three ranks, a plain MPI_Finalize of MPICH 4.0 hangs nearly every time."""
    for ranks in (3, 3, 4):
        run(*SMALL, ranks=ranks, env=OVER_TCP)


@test
def json_names_the_job():
    document = report(*SMALL, ranks=2)
    assert (document["program"], document["backend"]) == ("ferry-poisson", backend())
    assert document["ranks"] == len(document["devices"]) == 2 and document["version"]
    assert document["results"][0]["verified"] is True


@test
def the_table_and_the_csv_name_the_back_end():
    table = run(*SMALL).stdout
    assert f"({backend()} back end)" in table and "Roofline" in table
    assert ("GPU" in table) <= on_gpu()
    row, = csv.DictReader(io.StringIO(run(*SMALL, "--csv").stdout))
    assert (row["backend"], row["iterations"], row["verified"]) == (backend(), "2", "true")


@test
def text_stays_text():
    np.save("in.npy", [1])
    note = 'a,"b"\n\\ %s é \udcff'
    mended = note.replace("\udcff", "\ufffd")
    assert report(*COPY, "--note", note)["results"][0]["note"] == mended
    for typed, cell in ((note, mended), ("=1+1", "'=1+1")):
        row, = csv.DictReader(io.StringIO(run(*COPY, "--note", typed, "--csv").stdout))
        assert row["note"] == cell


@test
def a_full_standard_output_is_exit_3():
    with open("/dev/full", "w") as full:
        refuses(*SMALL, saying="standard output", status=3, stdout=full)


@cases(["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def another_mpis_launcher_is_exit_3(variable):
    refuses(*SMALL, saying=["wrong launcher", variable], status=3, env={variable: "4"})


@test
def only_the_wrong_launchers_first_process_speaks():
    env = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "2"}
    assert "wrong launcher" not in run(*SMALL, status=3, env=env).stderr


@test
def a_lone_program_in_a_batch_script_runs():
    assert report(*SMALL, env={"SLURM_NTASKS": "8"})["ranks"] == 1
    assert report(*SMALL, env={"PMI_SIZE": "1", "SLURM_STEP_NUM_TASKS": "8"})["ranks"] == 1


@test
def no_device_is_exit_3_unless_the_host_is_asked_for():
    need(BUILT_FOR != "host", "an offload build")
    env = {"OMP_TARGET_OFFLOAD": "disabled"}
    refuses(*SMALL, saying=["OMP_TARGET_OFFLOAD", "--device host"], status=3, env=env,
            as_typed=True, ranks=2)
    assert report(*SMALL, "--device", "host", env=env)["backend"] == "host"


@test
def a_gpu_build_without_a_gpu_says_why():
    need(BUILT_FOR == "nvptx", "an NVIDIA build")
    refuses(*SMALL, saying=["no GPU", "CUDA_VISIBLE_DEVICES" if on_gpu() else "driver"], status=3,
            env={"CUDA_VISIBLE_DEVICES": ""}, as_typed=True)


@test
def direct_halos_need_an_mpi_that_says_so():
    need(backend() != "host", "a device")
    need(report(*SMALL)["results"][0]["halo"] == "staged", "an MPI that is not GPU-aware")
    refuses(*SMALL, "--halo", "direct", saying="GPU-aware", status=3, ranks=2)


@test
def ranks_take_different_devices_and_share_only_when_they_must():
    need_emulated()
    assert places(report(*SMALL, ranks=3)) == [(0, 0), (1, 1), (2, 2)]
    assert places(report(*SMALL, "--device", "3,1", ranks=2)) == [(0, 3), (1, 1)]
    devices = report(*SMALL, ranks=6)["devices"]
    assert [device["sharers"] for device in devices] == [2, 2, 1, 1, 2, 2]
    assert {device["kind"] for device in devices} == {"emulated"}


@test
def other_programs_divide_all_the_devices():
    need_emulated()
    np.save("in.npy", [1])
    assert places(report(*COPY, ranks=2)) == [(0, 0), (0, 2), (1, 1), (1, 3)]


@test
def idle_devices_get_a_warning():
    need_emulated()
    assert "2 of 4 emulated devices idle" in run(*SMALL, ranks=2).stderr
    assert "idle" not in run(*SMALL, "--device", "0,1", ranks=2).stderr


@test
def placement_counts_ranks_within_a_node():
    need_emulated()
    two_nodes = {"env": {"MPIR_CVAR_NUM_CLIQUES": "2"}, "ranks": 4}
    nearest = places(report(*SMALL, **two_nodes))
    need(nearest != [(0, 0), (1, 1), (2, 2), (3, 3)], "MPICH, to split a node")
    assert nearest == [(0, 0), (1, 0), (2, 1), (3, 1)]
    naive = (*SMALL, "--device", "0,1", "--placement", "round-robin")
    assert places(report(*naive, **two_nodes)) == [(0, 0), (1, 1), (2, 0), (3, 1)]
    assert "share one emulated device while another is idle" in run(*naive, **two_nodes).stderr


@cases([("4", "only devices 0 to 3"), ("1,1", "twice")])
def devices_that_are_not_there(listed, words):
    need_emulated()
    refuses(*SMALL, "--device", listed, saying=words, ranks=2)


@cases(["log", "terminal"])
def long_work_shows_progress(where):
    reader, writer = pty.openpty() if where == "terminal" else os.pipe()
    process = start(*SMALL, "--method", "jacobi", "--iterations", "1e15", stderr=writer)
    os.close(writer)
    shown = b""
    while b"residual" not in shown:
        more = os.read(reader, 4096)
        assert more, shown
        shown += more
    process.send_signal(signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    os.close(reader)
    assert (b"\r[" in shown) == (where == "terminal") and b"%" in shown


main()
