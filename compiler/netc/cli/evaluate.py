"""netc evaluate"""

import json
import math
from typing import Any

import click

from netc.cli import options
from netc.cli.files import check_files, write, write_figure

MAX_PRINTED_CLASSES = 30


@click.command()
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.plot("the confusion matrix")
@options.together(options.output(""), options.data, options.targets, options.running)
def evaluate(model: str, as_json: bool, plot: str | None, output: str, **given: Any) -> None:
    """Score a model on data.

    A network gets its loss, with accuracy and a confusion matrix or with RMSE and R². An HMM gets its
    log-likelihood, AIC and BIC, and its accuracy if the states are known.
    """
    from netc.cli.job import Job, blaming

    check_files([model, given["data"], given["labels"]], [output, plot])
    job = Job.start(model, given)
    examples = job.read_labelled(**given)
    job.expect(examples, passes=2)
    with blaming(examples):
        scores = job.model.evaluate(job.inputs(examples), job.targets(examples))
    if plot:
        from netc_runtime.plots import confusion_matrix

        if "confusion" not in scores:
            raise click.UsageError("--plot draws a confusion matrix, which needs one category output")
        write_figure(plot, confusion_matrix(scores["confusion"]["counts"], scores["confusion"]["labels"]))
    write(output, (json.dumps(_strict(scores)) if as_json else "\n".join(_lines(scores))) + "\n")


def _strict(value: Any) -> Any:
    """JSON has no infinity or NaN."""
    if isinstance(value, dict):
        return {name: _strict(each) for name, each in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _lines(scores: dict[str, Any]) -> list[str]:
    lines, width = [], max(map(len, scores))
    for name, value in scores.items():
        if name == "confusion":
            lines += _confusion_lines(**value)
        elif isinstance(value, dict):
            lines += [name, *(f"  {line}".rstrip() for line in _lines(value))]
        else:
            lines.append(f"{name:<{width}}  {figure(value)}")
    return lines


def figure(value: Any) -> str:
    """Six digits, and never fewer than three decimals: log-likelihoods are large and differ by little."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.3f}" if 1000 <= abs(value) < 1e12 else f"{value:.6g}"


def _confusion_lines(labels: list[Any], counts: list[list[int]]) -> list[str]:
    if len(labels) > MAX_PRINTED_CLASSES:
        return [f"confusion: {len(labels)} classes, which --json or --plot can show"]
    names = [str(label) if str(label).isprintable() else repr(label) for label in labels]
    rows = [
        ["true \\ predicted", *names],
        *([name, *map(str, row)] for name, row in zip(names, counts, strict=True)),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["", *("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)]
