"""nearest-gpu and own-gpus, on made-up nodes."""
import os
import shutil
import subprocess
from pathlib import Path

from harness import SOURCE, cases, main, need, test
from jobs import hydra_on_two_nodes
from stand_ins import environment, stand_in

NEAREST_GPU, OWN_GPUS = (SOURCE / "scripts/jobs" / name for name in ("nearest-gpu", "own-gpus"))

# A rank's cores are in CORES, the launcher's in LAUNCHER_CORES, and CPUSET limits any move.
TASKSET = """if [ "$1" = -cp ]; then
  [ "$2" != "$LAUNCHER" ] || CORES=$LAUNCHER_CORES
  echo "pid $2's current affinity list: $CORES"
  exit
fi
CORES=$(echo "$2" | tr , '\\n' | grep -Fx "$(echo "$CPUSET" | tr , '\\n')" | sort -nu | paste -sd,)
shift 2
exec "$@"
"""


def make_node(gpu_cores):
    need(shutil.which("flock") and shutil.which("taskset"), "flock and taskset")
    need("CUDA_VISIBLE_DEVICES" not in os.environ, "CUDA_VISIBLE_DEVICES unset")
    stand_in("nvidia-smi", "\n".join(f"echo {k}, GPU-u{k}-x, 00000000:{k}B:00.0"
                                     for k in range(len(gpu_cores))))
    for k, cores in enumerate(gpu_cores):
        Path(f"0000:{k}b:00.0").mkdir(exist_ok=True)
        Path(f"0000:{k}b:00.0/local_cpulist").write_text(f"{cores}\n")
    return {f"FERRY_{name}": os.getcwd() for name in ("PCI_DEVICES", "CPU_DEVICES", "LOCK_FOLDER")}


def start_ranks(environments, shown, before=()):
    """What each rank's shell makes of `shown`. Each holds its GPU until all have one."""
    processes, lines = [], []
    for variables in environments:
        processes.append(subprocess.Popen([*before, NEAREST_GPU, "sh", "-c", f"echo {shown}; cat"],
                                          env=environment(**variables), text=True,
                                          stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        lines.append(processes[-1].stdout.readline().strip())
    assert not any(process.communicate() and process.returncode for process in processes)
    return lines


def gpus_taken(ranks, **variables):
    """GPUs 1 and 3 are near this process's cores."""
    node = make_node(["5000-5007", "9000,0-4095"] * 2)
    return start_ranks([{**node, **variables}] * ranks, "$CUDA_VISIBLE_DEVICES")


@test
def ranks_take_near_gpus_first_and_share_only_when_they_must():
    assert gpus_taken(6) == [f"GPU-u{k}-x" for k in (1, 3, 0, 2, 1, 3)]
    assert gpus_taken(1) == ["GPU-u1-x"]


@cases([("2,3", ["3", "2", "3"]), ("GPU-u0,GPU-u1-x", ["GPU-u1-x", "GPU-u0"]),
        ("2", ["2", "2"]), ("", [""]), ("MIG-a,MIG-b", ["MIG-a,MIG-b"]),
        ("GPU-absent", ["GPU-absent"])])
def only_the_gpus_that_the_scheduler_allowed_are_taken(allowed, expected):
    assert gpus_taken(len(expected), CUDA_VISIBLE_DEVICES=allowed) == expected


@test
def a_rank_really_moves_to_its_gpus_core():
    cores = sorted(os.sched_getaffinity(0))
    need(len(cores) > 1, "two cores")
    node = make_node([cores[1], cores[0]])
    shown = "$CUDA_VISIBLE_DEVICES $(grep Cpus_allowed_list /proc/self/status | cut -f 2)"
    assert start_ranks([node] * 2, shown, before=["taskset", "-c", str(cores[0])]) == [
        f"GPU-u1-x {cores[0]}", f"GPU-u0-x {cores[1]}"]


def hwloc_cores(*places):
    """Two sockets of four NUMA domains, of six cores with two threads, as in JUWELS Booster."""
    need(shutil.which("hwloc-calc"), "hwloc's tools")
    return subprocess.check_output(
        ["hwloc-calc", "-i", "package:2 numa:4 core:6 pu:2(indexes=core:pu)", "--physical-output",
         "-I", "pu", *places], text=True, stderr=subprocess.DEVNULL).strip()


def as_set(cores):
    return set(map(int, cores.split(",")))


def placements(ranks, launcher="all", cpuset="all", gpus=(3, 1, 7, 5), before=(), **variables):
    """The GPU and the cores of each rank. Places are in hwloc's words."""
    node = make_node([hwloc_cores(f"numa:{k}") for k in gpus])
    stand_in("taskset", TASKSET)
    for socket in (hwloc_cores(f"package:{k}") for k in range(2)):
        for core in as_set(socket):
            Path(f"cpu{core}/topology").mkdir(parents=True)
            Path(f"cpu{core}/topology/core_siblings_list").write_text(socket)
    node.update(LAUNCHER=str(os.getpid()), LAUNCHER_CORES=hwloc_cores(*launcher.split()),
                CPUSET=hwloc_cores(*cpuset.split()), **variables)
    lines = start_ranks([{**node, "CORES": hwloc_cores(place)} for place in ranks],
                        "$CUDA_VISIBLE_DEVICES $CORES", before)
    return [(int(gpu.split("-")[1][1:]), as_set(cores)) for gpu, cores in map(str.split, lines)]


def expected(*pairs):
    return [(gpu, as_set(hwloc_cores(*places.split()))) for gpu, places in pairs]


FIRST_DOMAINS = [f"numa:{k}" for k in range(4)]


@cases([FIRST_DOMAINS, ["all"] * 4])
def ranks_move_to_the_domains_of_their_gpus(ranks):
    assert placements(ranks) == expected((0, "numa:3"), (1, "numa:1"), (2, "numa:7"), (3, "numa:5"))


@cases(["launcher", "cpuset"])
def ranks_stay_within_the_jobs_cores_and_off_those_of_other_gpus(limit):
    assert placements(FIRST_DOMAINS, **{limit: "numa:0-4"}) == expected(
        (0, "numa:3"), (1, "numa:1"), (2, "numa:4"), (3, "numa:4"))


@test
def a_rank_with_no_core_on_its_gpus_socket_makes_room():
    assert placements(FIRST_DOMAINS, cpuset="package:0") == expected(
        (0, "numa:3"), (1, "numa:1"), (2, "numa:2"), (3, "numa:0 numa:2"))


@test
def under_srun_the_jobs_cores_are_those_of_its_tasks():
    ranks = ["numa:0", "numa:1", "numa:3", "numa:7"]
    masks = [hex(sum(1 << core for core in as_set(hwloc_cores(place)))) for place in ranks]
    assert placements(ranks, before=["sh", "-c", 'SLURM_TASK_PID=$$ exec "$@"', "sh"],
                      SLURM_CPU_BIND_TYPE="mask_cpu:", SLURM_CPU_BIND_LIST=",".join(masks)
                      ) == expected((0, "numa:3"), (1, "numa:1"), (2, "numa:7"), (3, "numa:0"))


@cases([("core:18-19", {}), ("numa:0", {"FERRY_KEEP_CORES": "1"}),
        ("numa:0", {"cpuset": "numa:0 core:18", "gpus": (3, 3)})])
def a_rank_stays_if_it_is_near_or_told_to_or_would_lose_its_cores(place, options):
    assert placements([place], **options) == expected((0, place))


def gpus_on_two_nodes(*command):
    result = subprocess.run([*command, "sh", "-c", 'echo "$(uname -n) $CUDA_VISIBLE_DEVICES"'],
                            env=environment(CUDA_VISIBLE_DEVICES="GPU-first"), check=True,
                            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
    return sorted(result.stdout.splitlines())


@test
def each_node_keeps_its_own_gpus():
    launch = [*hydra_on_two_nodes(), "-n", "2"]
    own = ["first GPU-first", "second GPU-second"]
    assert gpus_on_two_nodes(*launch) == ["first GPU-first", "second GPU-first"]
    stand_in("nvidia-smi", 'echo "0, GPU-$(uname -n), 00000000:0B:00.0"')
    assert gpus_on_two_nodes(*launch, NEAREST_GPU) == own
    assert gpus_on_two_nodes(OWN_GPUS, *launch) == own


@test
def open_mpis_ranks_get_the_first_nodes_gpus_back():
    need(shutil.which("mpiexec.openmpi"), "Debian's Open MPI")
    stand_in("uname", "echo first")
    assert gpus_on_two_nodes(OWN_GPUS, "mpiexec.openmpi", "-np", "2") == ["first GPU-first"] * 2


@test
def own_gpus_needs_to_see_where_the_program_begins():
    result = subprocess.run([OWN_GPUS, "mpiexec", "true"], capture_output=True, text=True,
                            env=environment(CUDA_VISIBLE_DEVICES="0"))
    assert result.returncode == 2 and "-n RANKS" in result.stderr


main()
