"""The link that a prediction assumes between ranks."""
import argparse
import json
import math
from typing import NamedTuple

from .runs import Failure


class Link(NamedTuple):
    latency_us: float
    gb_per_s: float


def from_report(given: argparse.Namespace, halo: str) -> Link:
    """The slowest pair of ranks, each at the size of message where it is fastest."""
    try:
        rows = [row for row in json.loads(given.link.read_bytes())["results"]
                if row["name"] == halo and "to_rank" in row]
        speeds: dict[object, float] = {}
        for row in rows:
            pair = row["rank"], row["to_rank"]
            speeds[pair] = max(speeds.get(pair, 0), float(row["gb_per_s"]))
        link = Link(max((float(row["latency_us"]) for row in rows), default=0),
                    min(speeds.values(), default=0))
    except OSError as problem:
        raise Failure(f"cannot read {given.link}: {problem.strerror}.", 2) from None
    except (ValueError, LookupError, TypeError):
        raise Failure(f"{given.link} is not a report of ferry-bandwidth --json.", 2) from None
    if not all(0 < figure < math.inf for figure in link):
        raise Failure(f"{given.link} has no figures for {halo} messages between ranks. Run "
                      "ferry-bandwidth on two ranks or more, or give --latency and --bandwidth.", 2)
    return link


def link_for(given: argparse.Namespace, halo: str) -> Link:
    measured = from_report(given, halo) if given.link else Link(given.latency, given.bandwidth)
    return Link(given.latency or measured.latency_us, given.bandwidth or measured.gb_per_s)
