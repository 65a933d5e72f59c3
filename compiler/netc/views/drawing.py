"""Draws a graph through Graphviz, merging nodes until it is legible."""

import html
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from netc_runtime.extras import require

MOST_NODES, MOST_EDGES, MOST_LABELLED_EDGES, LONGEST_LINE = 40, 120, 36, 56
_RUNS = 8
_FILL = {"input": "#e3f1df", "output": "#fdebcf", "inner": "#e2ecf8", "quiet": "#f2f2f2"}


@dataclass(frozen=True)
class Box:
    lines: tuple[str, ...]
    """A name, and then details."""
    family: str
    role: str = "inner"
    round: bool = False


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    weight: float | None = None
    fixed: bool = False
    count: int = 1


@dataclass
class Drawing:
    direction: str
    boxes: dict[str, Box] = field(default_factory=dict)
    arrows: list[Arrow] = field(default_factory=list)
    captions: tuple[str, ...] = ()

    def legible(self) -> "Drawing":
        """The most detailed view that fits on a page."""
        return next(each for each in self._views() if each._fits())

    def _views(self) -> Iterator["Drawing"]:
        yield self
        yield self._merged(lambda name: self.boxes[name].family)
        if strongest := self._strongest():
            yield strongest
        if len(self.boxes) <= MOST_NODES:
            yield self._merged(lambda name: repr((self.boxes[name].role, self.boxes[name].lines[1:])))
        run = {name: str(at * _RUNS // len(self.boxes)) for at, name in enumerate(self.boxes)}
        yield self._merged(run.__getitem__)

    def _strongest(self) -> "Drawing | None":
        """With only the strongest arrow into and out of each box, where their weights tell them apart."""
        if len({arrow.weight for arrow in self.arrows}) <= len(self.boxes):
            return None
        ranked = sorted(self.arrows, key=lambda arrow: abs(arrow.weight or 0))
        chosen = {
            *{each.source: each for each in ranked}.values(),
            *{each.target: each for each in ranked}.values(),
        }
        arrows = [arrow for arrow in self.arrows if arrow in chosen or arrow.weight is None]
        caption = f"{len(arrows)} of {len(self.arrows):,} edges: the strongest in and out of each"
        return Drawing(self.direction, self.boxes, arrows, (caption,))

    def _fits(self) -> bool:
        return len(self.boxes) <= MOST_NODES and len(self.arrows) <= MOST_EDGES

    def _merged(self, group: Callable[[str], str]) -> "Drawing":
        members = defaultdict(list)
        for name, box in self.boxes.items():
            members[group(name)].append(box)
        arrows = defaultdict(list)
        for arrow in self.arrows:
            arrows[group(arrow.source), group(arrow.target)].append(arrow)
        return Drawing(
            self.direction,
            {name: _one_box(boxes) for name, boxes in members.items()},
            [
                Arrow(
                    *ends, each[0].weight if len(each) == 1 else None, all(a.fixed for a in each), len(each)
                )
                for ends, each in arrows.items()
            ],
        )

    def render(self, title: str, format: str) -> bytes:
        graphviz = require("graphviz", "plots")
        font = {"fontname": "Helvetica", "fontsize": "11"}
        graph = graphviz.Digraph(
            "model",
            graph_attr={
                **font,
                "rankdir": self.direction,
                "label": _label((title, *self.captions)),
                "labelloc": "t",
                "pad": "0.15",
            },
            node_attr={**font, "style": "filled,rounded", "color": "#7a8794", "margin": "0.14,0.08"},
            edge_attr={**font, "fontsize": "9", "arrowsize": "0.7"},
        )
        ids = {name: f"n{number}" for number, name in enumerate(self.boxes)}
        for name, box in self.boxes.items():
            graph.node(
                ids[name],
                _label(box.lines),
                shape="ellipse" if box.round else "box",
                fillcolor=_FILL[box.role],
            )
        heaviest = max((abs(arrow.weight or 0) for arrow in self.arrows), default=0) or 1
        for arrow in self.arrows:
            text = f" {arrow.count:,} edges " if arrow.count > 1 else None
            if arrow.weight is not None and len(self.arrows) <= MOST_LABELLED_EDGES:
                text = f" {arrow.weight:.3g} "
            graph.edge(
                ids[arrow.source],
                ids[arrow.target],
                text,
                color="#c8553d" if (arrow.weight or 0) < 0 else "#4a5a6a",
                penwidth="1" if arrow.weight is None else f"{0.4 + 1.8 * abs(arrow.weight) / heaviest:.2f}",
                style="dashed" if arrow.fixed else None,
            )
        if format == "dot":
            return str(graph.source).encode()
        try:
            return bytes(graph.pipe(format=format))
        except graphviz.ExecutableNotFound:
            raise ValueError(
                f"a .{format} picture needs Graphviz's `dot` program; a .dot file does not"
            ) from None


def _one_box(boxes: list[Box]) -> Box:
    if len(boxes) == 1:
        return boxes[0]
    # Only what all members have in common is true of the box.
    details = Counter(line for box in boxes for line in dict.fromkeys(box.lines[1:]))
    common = [line for line, count in details.items() if count == len(boxes)]
    role = boxes[0].role if all(box.role == boxes[0].role for box in boxes) else "inner"
    return Box((f"{boxes[0].lines[0]} … {boxes[-1].lines[0]}", f"{len(boxes):,} in all", *common), "", role)


def _label(lines: tuple[str, ...]) -> str:
    name, *details = map(_as_text, lines)
    # In the rows of a table, as Graphviz sets the lines of one text so close that they touch.
    cells = [f"<b>{name}</b>", *(f'<font point-size="9">{line}</font>' for line in details)]
    rows = "".join(f"<tr><td>{cell}</td></tr>" for cell in cells)
    return f'<<table border="0" cellspacing="0" cellpadding="0">{rows}</table>>'


def _as_text(line: str) -> str:
    """Graphviz gives a meaning to backslashes even in HTML, and XML cannot hold control characters."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    line = line if len(line) <= LONGEST_LINE else line[: LONGEST_LINE - 1] + "…"
    return html.escape(line.replace("\\", "\\\\")) or " "
