"""Strong and weak scaling: speed-up on the left, and efficiency on the right."""
from typing import Any

from matplotlib.ticker import NullLocator, PercentFormatter

from .common import Report, grouped, made_by, numbers, start

KEYS = ("name", "size", "split", "placement", "halo")


def draw(reports: list[Report]) -> Any:
    reports = made_by(reports, "scaling")
    rows = [row for report in reports for row in report["results"]]
    if not rows:
        return None
    shared = " (ranks share devices)" if any(row["shared"] for row in rows) else ""
    figure, (speedup, efficiency) = start(reports, "Scaling of ferry-poisson" + shared, panels=2)
    varying = [key for key in KEYS[2:] if len({row[key] for row in rows}) > 1]
    for series in grouped(rows, *KEYS).values():
        first, ranks = series[0], numbers(series, "ranks")
        label = ", ".join([first["name"], f"{first['size']}²", *(first[key] for key in varying)])
        style = "s--" if first["name"] == "weak" else "o-"
        speedup.plot(ranks, numbers(series, "speedup"), style, label=label)
        efficiency.plot(ranks, numbers(series, "efficiency"), style)

    ranks = sorted({row["ranks"] for row in rows})
    ideal = [count / ranks[0] for count in ranks]
    speedup.plot(ranks, ideal, ":", color="grey", label="ideal")
    speedup.set_yscale("log", base=2)
    speedup.yaxis.set_major_formatter("{x:g}")
    speedup.set_ylabel("speed-up, in points per second")
    speedup.legend(frameon=False)
    efficiency.axhline(1, color="grey", linestyle=":")
    efficiency.set(ylabel="efficiency", ylim=(0, None))
    efficiency.yaxis.set_major_formatter(PercentFormatter(1))
    for panel in (speedup, efficiency):
        panel.set_xscale("log", base=2)
        panel.set_xticks(ranks, map(str, ranks))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.set_xlabel("ranks")
    return figure
