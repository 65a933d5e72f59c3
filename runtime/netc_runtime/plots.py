"""Pictures of training and of results. Each function returns a Matplotlib figure."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netc_runtime.extras import require

Array = NDArray[Any]

# The Okabe-Ito colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
MAX_LABELS = 40
MAX_LANES = 20
MAX_POINTS = 2000


def _figure(width: float, height: float) -> Any:
    figure = require("matplotlib.figure", "plots").Figure(
        figsize=(width, height), dpi=120, layout="constrained"
    )
    # A notebook knows how to show a figure only once pyplot has been imported.
    figure._repr_png_ = lambda: rendered(figure, "png")
    return figure


def rendered(figure: Any, format: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format)
    return file.getvalue()


def _label(name: Any, most: int = 24) -> str:
    """Users' text as it is: Matplotlib would read what stands between dollar signs as mathematics."""
    text = "".join(each if each.isprintable() else " " for each in str(name))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def _name_ticks(axis: Any, names: Sequence[Any], offset: float = 0, **style: Any) -> None:
    shown = range(0, len(names), -(-len(names) // MAX_LABELS))
    axis.set_ticks([index + offset for index in shown], [_label(names[index]) for index in shown], **style)


def _tidy(axes: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def learning_curves(history: Sequence[Mapping[str, Any]]) -> Any:
    """A panel for each measure, with its value on the validation data beside it."""
    if not history:
        raise ValueError("there are no learning curves to draw: no epoch or iteration has been run")
    counter = "epoch" if "epoch" in history[0] else "iteration"
    keys = [key for key in history[0] if key not in (counter, "objective")]
    measures = list(dict.fromkeys(key.removeprefix("validation_") for key in keys))
    steps = [entry.get(counter, number) for number, entry in enumerate(history, 1)]
    figure = _figure(1 + 4.2 * len(measures), 3.6)
    for axes, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        curves = {"training": measure, "validation": f"validation_{measure}"}
        for colour, (part, key) in zip(COLOURS, curves.items(), strict=False):
            if key in keys:
                values = np.array([entry.get(key) for entry in history], float)
                axes.plot(
                    steps, values, color=colour, label=part, marker="o" * (len(steps) <= 30), markersize=3
                )
        low, high = axes.dataLim.intervaly
        if measure == "loss" and 0 < 50 * low < high:
            axes.set_yscale("log")
        else:
            axes.ticklabel_format(axis="y", useOffset=False)
        axes.set(xlabel=counter, ylabel=_label(measure.replace("_", " "), 40))
        axes.grid(alpha=0.25)
        _tidy(axes)
        if curves["validation"] in keys:
            axes.legend(frameon=False)
    return figure


def confusion_matrix(counts: Any, classes: Sequence[Any]) -> Any:
    """`counts` has a row for each true class. A cell's shade is its share of its row."""
    counts = np.asarray(counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(11, 3.2 + 0.36 * len(classes))
    figure = _figure(side + 0.9, side)
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, shrink=0.7, label="share of the true class")
    is_long = max(len(str(name)) for name in classes) > 3
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    _name_ticks(axes.xaxis, classes, **(slanted if is_long else {}))
    _name_ticks(axes.yaxis, classes)
    axes.set(xlabel="predicted", ylabel="true")
    for row, column in np.argwhere(counts) if len(classes) <= MAX_LANES else ():
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{counts[row, column]:.0f}", ha="center", va="center", color=colour, size=8)
    return figure


@dataclass(frozen=True)
class Decoded:
    """One sequence. `states` is a path of indices, or a row of probabilities for each step."""

    title: str
    states: Array
    observations: Mapping[str, Array] = field(default_factory=dict)
    """Numbers to draw above the states."""


def states_along(sequences: Sequence[Decoded], names: Sequence[str]) -> Any:
    """A lane for each state, filled to the height of its probability."""
    if not sequences:
        raise ValueError("there are no states to draw: every sequence is empty")
    lanes = float(np.clip(0.4 * len(names), 1.2, 5))
    heights = [height for each in sequences for height in [*[1.2] * len(each.observations), lanes]]
    figure = _figure(11, sum(heights) + 0.8 * len(sequences))
    panels = iter(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    for sequence in sequences:
        rows = [next(panels) for _ in range(len(sequence.observations) + 1)]
        edges = np.unique(np.linspace(0, len(sequence.states), MAX_POINTS + 1).astype(np.int64))
        for axes, (name, values) in zip(rows, sequence.observations.items(), strict=False):
            _draw_observations(axes, np.asarray(values, float).reshape(len(values), -1), edges)
            axes.set_ylabel(_label(name, 16))
            axes.tick_params(labelbottom=False)
        _draw_lanes(rows[-1], _shares(sequence.states, len(names), edges), edges, names)
        rows[0].set_title(_label(sequence.title, 100), loc="left", size=11)
        for axes in rows:
            axes.set_xlim(0, edges[-1])
            _tidy(axes)
    rows[-1].set_xlabel("position")
    return figure


def _shares(states: Array, count: int, edges: Array) -> Array:
    """Each state's mean probability between each pair of edges, as a picture has only so many columns."""
    if states.ndim == 1:
        sums = np.array([np.bincount(run, minlength=count) for run in np.split(states, edges[1:-1])])
    else:
        sums = np.add.reduceat(states, edges[:-1])
    return np.asarray(sums / np.diff(edges)[:, None])


def _draw_observations(axes: Any, values: Array, edges: Array) -> None:
    """A line through the lowest and highest value of each stretch, so that no spike is lost."""
    extremes = np.stack([np.fmin.reduceat(values, edges[:-1]), np.fmax.reduceat(values, edges[:-1])], axis=1)
    middles = np.repeat((edges[:-1] + edges[1:]) / 2, 2)
    axes.set_prop_cycle(color=["#444444", "#999999"])
    axes.plot(middles, extremes.reshape(len(middles), -1), linewidth=0.8)


def _draw_lanes(axes: Any, shares: Array, edges: Array, names: Sequence[str]) -> None:
    if len(names) > MAX_LANES:
        extent = (0, edges[-1], len(names), 0)
        axes.imshow(
            shares.T, cmap="Blues", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="nearest"
        )
        _name_ticks(axes.yaxis, names, 0.5, size=7)
        return
    for lane, share in enumerate(shares.T):
        floor = lane + 0.93
        axes.axhspan(floor - 0.86, floor, color="#f1f1f1", linewidth=0, zorder=0)
        axes.stairs(
            floor - 0.86 * share, edges, baseline=floor, fill=True, color=COLOURS[lane % len(COLOURS)]
        )
    axes.set_ylim(len(names), 0)
    _name_ticks(axes.yaxis, names, 0.5)
