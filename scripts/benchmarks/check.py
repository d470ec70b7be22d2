"""How ferry-check's judging grows with the job, on made-up figures. It needs no GPU."""
import json
import random
import resource
from pathlib import Path
from typing import Callable

from .common import Bench, Failure, Row, compare, output_of

GPUS, GROWTH, GPUS_PER_NODE = 1600, 10, 4
PEAK = 4800
SPEEDS = {"triad": 4300, "matmul": 40000, "h2d": 55, "d2h": 55, "d2d": 2000, "network-messages": 20}


def write_figures(bench: Bench, gpus: int) -> Path:
    """A healthy job, but for its last GPU, which is of another model."""
    generator, path = random.Random(gpus), bench.scratch / f"figures-{gpus}.json"
    figures = [{"name": name, "value": speed * generator.uniform(0.95, 1.05),
                "unit": "GFLOP/s" if name == "matmul" else "GB/s", "route": "",
                "model": "usual" if rank + 1 < gpus else "odd", "uuid": f"GPU-{rank:08}",
                "host": f"node{rank // GPUS_PER_NODE}", "rank": rank,
                "device": rank % GPUS_PER_NODE}
               for rank in range(gpus) for name, speed in SPEEDS.items()]
    path.write_text(json.dumps({"format": "ferry-baseline", "version": 1, "figures": figures}))
    return path


def childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_to_judge(bench: Bench, figures: Path, gpus: int) -> float:
    """Rank 0's work: it reads a baseline as large as the job, and judges set-up and speeds."""
    start = childrens_cpu_seconds()
    findings = output_of(bench.bindir / "tests/bin/rejudge", "--setup", figures, PEAK, figures)
    seconds = childrens_cpu_seconds() - start
    if [line.split("\t")[:2] for line in findings.splitlines()] != [["alike", str(gpus - 1)]]:
        raise Failure(f"the odd GPU of {gpus} is not the only finding:\n{findings[:1000]}", 1)
    return seconds


def growth(bench: Bench, name: str) -> Row:
    """The peer is ten times the time for a tenth of the GPUs: linear growth gives a ratio of 1."""
    files = {gpus: write_figures(bench, gpus) for gpus in (GPUS * GROWTH, GPUS)}
    large, small = zip(*([seconds_to_judge(bench, path, gpus) for gpus, path in files.items()]
                         for _ in range(bench.turns)))
    return compare(name, large, [GROWTH * seconds for seconds in small], "s", 0.7,
                   f"{GPUS * GROWTH} GPUs against {GROWTH} times {GPUS}")


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {"check-growth": growth}
