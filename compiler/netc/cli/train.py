"""netc train"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from netc.cli import options
from netc.cli.checkpoints import Checkpoints, run_to_resume
from netc.cli.evaluate import figure
from netc.cli.files import check_files, named_after, read_source, write_figure

if TYPE_CHECKING:
    from netc.cli.job import Job
    from netc.driver import ModelSource
    from netc_runtime.data import Examples
    from netc_runtime.report import Report

# In NumPy, training on some data takes about as long as this many forward passes over it.
TRAINING_PASSES = {"network": 1.7, "hmm": 1.2}
USUAL_ITERATIONS = 50  # Until Baum-Welch converges, where the states are not known.

_COUNT, _AMOUNT = click.IntRange(1), click.FloatRange(0)
SETTINGS: dict[str, tuple[Any, str]] = {
    "rate": (_AMOUNT, "The learning rate."),
    "batch": (_COUNT, "Examples per update."),
    "epochs": (click.IntRange(0), "Passes over the data."),
    "shuffle": (click.BOOL, "Whether each epoch takes the examples in a new order."),
    "weight_decay": (_AMOUNT, "The pull of weights towards zero."),
    "clip": (_AMOUNT, "The largest norm of a gradient."),
    "schedule": (click.Choice(["constant", "cosine"]), "How the rate changes."),
    "steps": (_COUNT, "The most descent steps on each batch."),
    "tolerance": (_AMOUNT, "Where descent steps, or Baum-Welch, stop."),
    "momentum": (_AMOUNT, "For sgd and rmsprop."),
    "beta1": (_AMOUNT, "For adam and adamw."),
    "beta2": (_AMOUNT, "For adam and adamw."),
    "alpha": (_AMOUNT, "For rmsprop."),
    "epsilon": (_AMOUNT, "For adam, adamw and rmsprop."),
    "iterations": (click.IntRange(0), "The most Baum-Welch updates."),
    "restarts": (_COUNT, "How many starting points Baum-Welch tries."),
    "smoothing": (_AMOUNT, "A count added to every possible edge and symbol."),
}


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


@click.command()
@click.argument("source")
@options.output(".safetensors", named_after_source=True)
@click.option(
    "--validation",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Hold out this share of the examples, and score them after each epoch.",
)
@click.option(
    "--patience", type=_COUNT, metavar="N", help="Stop after N epochs with no better validation loss."
)
@click.option("--resume", is_flag=True, help="Finish the run that the output file holds.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Of all that is random; 0 by default.")
@options.plot("the learning curves")
@options.together(options.data, options.targets, options.running)
@options.together(
    *(click.option(_flag(name), type=kind, help=help) for name, (kind, help) in SETTINGS.items())
)
def train(
    source: str, output: str | None, resume: bool, seed: int | None, plot: str | None, **given: Any
) -> None:
    """Fit a model to data, and write a model file.

    From a model file, training goes on from its numbers. The options from --rate on replace the settings of
    the `train` line.
    """
    from netc.cli.job import Job, blaming

    output = output or named_after(source, ".safetensors")
    start = read_source(source, given.pop("name"), given.pop("constants"))
    check_files([source if start.snapshot is None else None, given["data"], given["labels"]], [output, plot])
    if resume:
        start = _earlier_run(start, output)
    if seed is not None and start.snapshot is not None and seed != start.snapshot.get("seed"):
        raise click.UsageError(f"{start.label} goes on with its own seed, {start.snapshot.get('seed')}")
    job = Job(start, given.pop("target"), given.pop("threads"), seed or 0)
    if not hasattr(job.model, "step"):
        raise ValueError(f"{job.model.name} has no loss, so it cannot be trained")
    settings = _settings(job.model, given, resume and start.snapshot is not None)
    examples = job.read_labelled(**given)
    earlier = (start.snapshot or {}).get("fit/settings", {}) if resume else {}
    _choose_target(job, examples, job.model.settings | earlier | settings)
    job.remember_columns(examples)
    checkpoints = Checkpoints(job.model, output, resume)
    settings["on_epoch" if job.model.kind == "network" else "on_iteration"] = checkpoints.now_and_then
    with checkpoints.training(), blaming(examples):
        report = job.model.fit(job.inputs(examples), job.targets(examples), **settings)
    click.echo(_summary(report, output), err=output == "-")
    if plot:
        write_figure(plot, report.plot())


def _earlier_run(start: ModelSource, output: str) -> ModelSource:
    if not (path := run_to_resume(output)):
        if start.snapshot is None:
            click.echo(f"there is no {output} to resume, so training starts anew", err=True)
        return start
    earlier = read_source(path, start.name, {})
    if (earlier.recipe.text, earlier.recipe.constants) != (start.recipe.text, start.recipe.constants):
        raise ValueError(f"{path} cannot be resumed: it comes from another source, or other constants")
    return earlier


def _settings(model: Any, given: dict[str, Any], resume: bool) -> dict[str, Any]:
    """Takes the keywords of `fit` out of `given`."""
    of_networks = ("validation", "patience")
    settings = {name: value for name in (*SETTINGS, *of_networks) if (value := given.pop(name)) is not None}
    known = [*model.settings, *of_networks * (model.kind == "network")]
    for name in settings:
        if name not in known:
            raise click.UsageError(
                f"{model.name} has no {_flag(name)}: it has {', '.join(map(_flag, known))}"
            )
    return settings | {"resume": resume}


def _choose_target(job: Job, examples: Examples, settings: dict[str, Any]) -> None:
    if job.model.kind == "hmm":
        usual = USUAL_ITERATIONS if job.targets(examples) is None else 2
        iterations = min(settings["iterations"], usual) if settings["tolerance"] else settings["iterations"]
        rounds = iterations * settings["restarts"]
    else:
        rounds = settings["epochs"] * settings["steps"]
    job.expect(examples, TRAINING_PASSES[job.model.kind] * rounds, settings.get("batch"), training=True)


def _summary(report: Report, output: str) -> str:
    last = report.history[-1] if report.history else {}
    figures = ", ".join(f"{name.replace('_', ' ')} {figure(value)}" for name, value in last.items())
    return "\n".join(
        filter(None, [figures, f"stopped: {report.stop_reason}", *report.notes, f"wrote {output}"])
    )
