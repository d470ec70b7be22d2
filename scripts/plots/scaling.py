"""Strong and weak scaling: speed-up on the left, and efficiency on the right."""
from typing import Any

from matplotlib.ticker import NullLocator, PercentFormatter

from .common import Report, grouped, made_by, numbers, plain, start

KEYS = ("name", "size", "predicted", "program", "split", "placement", "halo")


def draw(reports: list[Report]) -> Any:
    reports = made_by(reports, "scaling")
    rows = [{**row, "predicted": bool(report.get("predicted")),
             "program": report.get("stencil", "ferry-poisson")}
            for report in reports for row in report["results"]]
    if not rows:
        return None
    shared = " (ranks share devices)" if any(row["shared"] for row in rows) else ""
    title = "Predicted scaling" if all(row["predicted"] for row in rows) else "Scaling"
    programs = " and ".join(sorted({row["program"] for row in rows}))
    figure, (speedup, efficiency) = start(reports, f"{title} of {programs}{shared}", panels=2)
    varying = [key for key in KEYS[3:] if len({row[key] for row in rows}) > 1]
    for number, series in enumerate(grouped(rows, *KEYS).values()):
        first, ranks = series[0], numbers(series, "ranks")
        size = first["size"] if isinstance(first["size"], str) else f"{first['size']}²"
        label = ", ".join([first["name"], size, *(first[key] for key in varying),
                           *["predicted"] * first["predicted"]])
        style = "s--" if first["name"] == "weak" else "o-"
        fill = "none" if first["predicted"] else "full"
        speedup.plot(ranks, numbers(series, "speedup"), style, fillstyle=fill, label=plain(label))
        line, = efficiency.plot(ranks, numbers(series, "efficiency"), style, fillstyle=fill)
        for row in [row for row in series if row.get("worth")][-1:]:
            efficiency.annotate(f"ask for {row['ranks']}", (row["ranks"], row["efficiency"]),
                                (5, -14 - 12 * number), textcoords="offset points",
                                color=line.get_color())

    ranks = sorted({row["ranks"] for row in rows})
    ideal = [count / ranks[0] for count in ranks]
    speedup.plot(ranks, ideal, ":", color="grey", label="ideal")
    speedup.set_yscale("log", base=2)
    speedup.yaxis.set_major_formatter("{x:g}")
    speedup.set_ylabel("speed-up, in points per second")
    speedup.legend(frameon=False)
    efficiency.axhline(1, color="grey", linestyle=":")
    for least in {report["least_efficiency"] for report in reports if report.get("predicted")}:
        efficiency.axhline(least, color="grey", linestyle="--", linewidth=0.8)
    efficiency.set(ylabel="efficiency", ylim=(0, None))
    efficiency.yaxis.set_major_formatter(PercentFormatter(1))
    for panel in (speedup, efficiency):
        panel.set_xscale("log", base=2)
        panel.set_xticks(ranks, map(str, ranks))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.set_xlabel("ranks")
    return figure
