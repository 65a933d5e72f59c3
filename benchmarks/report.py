"""Results as JSON records, as lines of text and as a chart."""

from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.case import Limit
from benchmarks.machine import arithmetic_limit
from benchmarks.timing import Result

Record = dict[str, Any]


def race_record(result: Result) -> Record:
    case, seconds = result.case, min(result.ours)
    record: Record = {key: getattr(case, key) for key in ("name", "title", "group", "unit", "target")}
    record["seconds"] = seconds
    if case.operations:
        record["share_of_arithmetic_limit"] = case.operations / seconds / arithmetic_limit(case.precision)
    if result.peers:
        record["peers"] = {label: min(times) for label, times in result.peers.items()}
        record |= {key: getattr(result, key) for key in ("fastest_peer", "ratio", "spread", "difference")}
        record["met"] = result.ratio >= case.target
    return record


def limit_record(limit: Limit) -> Record:
    value = limit.measure()
    record = {key: getattr(limit, key) for key in ("name", "title", "unit", "most")}
    return {**record, "value": value, "met": value <= limit.most}


def summary(races: list[Record]) -> dict[str, Record]:
    groups: dict[str, list[float]] = {}
    for race in races:
        if "ratio" in race:
            groups.setdefault(race["group"], []).append(race["ratio"])
    return {
        group: {"cases": len(ratios), "geometric_mean": geometric_mean(ratios), "worst": min(ratios)}
        for group, ratios in groups.items()
    }


def _duration(seconds: float) -> str:
    scale, unit = next((s, u) for s, u in [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")] if seconds >= s)
    return f"{seconds / (scale or 1e-9):.4g} {unit}"


def race_lines(race: Record) -> str:
    line = f"{race['name']:<26}{_duration(race['seconds']):>10} per {race['unit']}"
    if "share_of_arithmetic_limit" in race:
        line += f", {race['share_of_arithmetic_limit']:.0%} of the arithmetic limit"
    line += f"  ({race['title']})"
    if "ratio" not in race:
        return line
    low, high = race["spread"]
    verdict = f"{race['ratio']:.2f}x ({low:.2f} to {high:.2f}), target {race['target']:.3g}x"
    peers = sorted(race["peers"].items(), key=lambda peer: peer[1])
    others = "; ".join(f"{label} {_duration(seconds)}" for label, seconds in peers)
    return f"{line}\n{'':<4}{verdict}{'' if race['met'] else ' MISSED'}: {others}"


def limit_line(limit: Record) -> str:
    verdict = f"at most {limit['most']:g}{'' if limit['met'] else ' MISSED'}"
    return f"{limit['name']:<26}{limit['value']:>7.3g} {limit['unit']}, {verdict}  ({limit['title']})"


def summary_line(group: str, figures: Record) -> str:
    mean, worst = figures["geometric_mean"], figures["worst"]
    return f"{group}: geometric mean {mean:.2f}x over {figures['cases']} cases, worst {worst:.2f}x"


def chart(races: list[Record], path: Path) -> None:
    """Ratios on a logarithmic axis, so that a loss looks as large as a win of the same factor."""
    from matplotlib.figure import Figure

    races = [race for race in races if "ratio" in race]
    figure = Figure(figsize=(9, 1 + 0.27 * len(races)), layout="constrained")
    axes = figure.subplots()
    for row, race in enumerate(races):
        ratio, (low, high) = race["ratio"], race["spread"]
        axes.barh(row, ratio - 1, left=1, height=0.65, color="#4c8fc7" if ratio >= 1 else "#d9704a")
        axes.plot([low, high], [row, row], color="#222222", linewidth=1)
        text = f"{ratio:.1f}x {race['fastest_peer']}"
        axes.annotate(text, (max(high, 1), row), (5, 0), textcoords="offset points", va="center", fontsize=8)
    axes.axvline(1, color="#222222", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.set_xlim(right=24 * max((race["spread"][1] for race in races), default=1))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(races)), [race["title"] for race in races], fontsize=8)
    axes.set_ylim(len(races) - 0.4, -0.6)
    axes.set_xlabel("the fastest peer's time over netc's (lines span single rounds)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=150)
