"""What Ferry makes of the answers of a GPU's driver and of MPI, which stand-ins give."""
import functools
import re
from pathlib import Path

from harness import BUILD, BUILT_FOR, SOURCE, backend, cases, main, need, refuses, report, run, test
from stand_ins import SCRATCH, compiled, ferry_program, other_mpi

TWO_NODES = {"MPIR_CVAR_NUM_CLIQUES": "2"}
SMALL = ("ferry-poisson", "--nx", 20, "--ny", 20, "--iterations", 2)
OPEN_MPI_4, OPEN_MPI_5 = "Open MPI v4.1.6, package: Open MPI", "Open MPI v5.0.3, package: Open MPI"
RANK = '"${PMI_RANK:-$OMPI_COMM_WORLD_RANK}"'
CRAY = "MPI VERSION    : CRAY MPICH version 8.1.28.29 (ANL base 3.4a2)"


def driver():
    return compiled("libcuda.so.1", "other_cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")


def other_cuda(**answers):
    return {"LD_LIBRARY_PATH": str(Path(driver()).parent),
            **{f"OTHER_CUDA_{name.upper()}": str(value) for name, value in answers.items()}}


@functools.lru_cache(maxsize=None)
def gpu_program():
    """helpers/message_path.c, which takes emulated devices for the stand-in driver's GPUs."""
    need(BUILT_FOR == "emulated", "emulated devices")
    config = (BUILD / "src/base/config.h").read_text()
    for name, value in (("NVPTX", 1), ("GPU_BUILD", 1), ("GPU_ARCH", '"sm_90"')):
        config = re.sub(f"(?m)^#define FERRY_{name} .*", f"#define FERRY_{name} {value}", config)
    Path(SCRATCH.name, "base").mkdir()
    Path(SCRATCH.name, "base/config.h").write_text(config)
    sources = ["job/discovery.c", "job/messages.c", "device/vendor/absence.c",
               "device/vendor/cuda_driver.c"]
    return ferry_program("message_path.c", "-I" + SCRATCH.name, driver(),
                         "-Domp_get_num_devices=other_cuda_usable_gpus",
                         *(SOURCE / "src" / name for name in sources))


@cases([({"mode": 3, "refusal": 46}, ["exclusive-process", "nearest-gpu"]),
        ({"mode": 2, "refusal": 46}, "prohibited"), ({"refusal": 2}, "out of memory"),
        ({"mode": 3, "major": 6}, "--with-gpu-arch=sm_60"),
        ({"gpus": ""}, ["GPU-elsewhere", "own-gpus"])])
def a_gpu_that_openmp_passed_over_gets_its_real_cause(answers, words):
    refuses("ferry-poisson" if BUILT_FOR == "nvptx" else gpu_program(), saying=words, status=3,
            as_typed=True, env={**other_cuda(**answers), "CUDA_VISIBLE_DEVICES": "GPU-elsewhere"})


@cases([("ab ba", "direct"), ("a a", "direct"), ("a b", "staged"), ("ab b", "staged")])
def messages_are_direct_only_if_a_nodes_ranks_see_each_others_gpus(views, path):
    script = (f'program=$0; set -- {views}; shift {RANK}; '
              'OTHER_CUDA_GPUS=$1 exec "$program"')
    result = run(gpu_program(), ranks=2, wrapper=["sh", "-c", script],
                 env={**other_cuda(), **other_mpi(version=OPEN_MPI_5, cuda=1)})
    assert result.stdout.split() == [path, "direct"]


def halo(*options, env):
    need(backend() == "emulated", "emulated devices")
    row = report(*SMALL, *options, ranks=2, env=env)["results"][0]
    assert row["verified"]
    return row["halo"]


@cases([(OPEN_MPI_4, 1, "staged"), (OPEN_MPI_5, 1, "direct"), (OPEN_MPI_5, 0, "staged"),
        ("MPICH Version:\t4.2.1", 1, "direct"), ("MVAPICH2 Version : 2.3.7", 1, "staged"),
        (CRAY, 1, "direct"), (CRAY, 0, "staged")])
def messages_are_direct_only_if_mpis_answer_is_about_this_run(version, answer, path):
    env = {**other_mpi(version=version, cuda=int(answer and version != CRAY)),
           "MPICH_GPU_SUPPORT_ENABLED": str(answer)}
    assert halo(env={**env, **TWO_NODES}) == path


@test
def the_option_needs_only_mpis_word_and_overrides_the_setting():
    env = {**other_mpi(version=OPEN_MPI_4, cuda=1), "FERRY_MESSAGES": "staged"}
    assert halo("--halo", "direct", env=env) == "direct"
    assert halo("--halo", "staged", env={"FERRY_MESSAGES": "direct"}) == "staged"


@test
def the_setting_overrides_mpis_answer():
    aware = other_mpi(version=OPEN_MPI_5, cuda=1)
    assert halo(env={**aware, "FERRY_MESSAGES": "staged"}) == "staged"
    assert halo(env={"FERRY_MESSAGES": "direct"}) == "direct"


@test
def one_ranks_setting_stages_the_messages_of_a_measuring_program():
    script = f'[ {RANK} = 0 ] || export FERRY_MESSAGES=staged; exec "$@"'
    rows = report("ferry-bandwidth", "--link", "rank", "--size", 77, "--device", "host", ranks=2,
                  wrapper=["sh", "-c", script, "sh"])["results"]
    assert [row["name"] for row in rows] == ["staged"]


@cases(["ferry-poisson", "ferry-check"])
def a_bad_setting_is_exit_2(program):
    refuses(program, saying=["FERRY_MESSAGES", "'on'"], env={"FERRY_MESSAGES": "on"}, ranks=2)


main()
