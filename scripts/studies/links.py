"""The link that a prediction assumes between ranks."""
import argparse
import json
import math
import sys
from typing import NamedTuple

from .runs import Failure


class Link(NamedTuple):
    latency_us: float
    gb_per_s: float


def from_report(given: argparse.Namespace, halo: str) -> Link:
    """The slowest pair of ranks, with the speed of its longest message, as the report says."""
    try:
        rows = [row for row in json.loads(given.link.read_bytes())["results"]
                if row["name"] == halo and "to_rank" in row]
        speeds = {(row["rank"], row["to_rank"]): float(row["gb_per_s"]) for row in rows}
        link = Link(max((float(row["latency_us"]) for row in rows), default=0),
                    min(speeds.values(), default=0))
    except OSError as problem:
        raise Failure(f"cannot read {given.link}: {problem.strerror}.", 2) from None
    except (ValueError, LookupError, TypeError):
        raise Failure(f"{given.link} is not a report of ferry-bandwidth --json.", 2) from None
    if halo in ("ipc", "shared"):
        raise Failure(f"{given.link} has the speed of messages, which {halo} halos do without. "
                      "Give --latency and --bandwidth of the link between a node's GPUs.", 2)
    if not all(0 < figure < math.inf for figure in link):
        raise Failure(f"{given.link} has no figures for {halo} messages between ranks. Run "
                      "ferry-bandwidth on two ranks or more"
                      f"{' with a GPU-aware MPI' * (halo == 'direct')}, or give --latency and "
                      "--bandwidth.", 2)
    if all(row.get("same_node") for row in rows):
        print(f"scaling: warning: {given.link} measured no link between nodes, so the prediction "
              "holds within one node.", file=sys.stderr)
    return link


def link_for(given: argparse.Namespace, halo: str) -> Link:
    measured = from_report(given, halo) if given.link else Link(given.latency, given.bandwidth)
    return Link(given.latency or measured.latency_us, given.bandwidth or measured.gb_per_s)
