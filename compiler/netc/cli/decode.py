"""netc decode"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from netc.cli import options
from netc.cli.files import check_files, suffix_of, write_figure, writing

if TYPE_CHECKING:
    from netc.cli.job import Job
    from netc_runtime.data import Examples

PLOTTED_SEQUENCES = 4


@click.command()
@click.argument("model")
@click.option(
    "--method",
    type=click.Choice(["viterbi", "posterior", "filter"]),
    default="viterbi",
    help="The best path (the default); or each state's probability, given all steps or those so far.",
)
@click.option("--segments", is_flag=True, help="A row for each run of one state.")
@click.option(
    "--by", type=click.Choice(["state", "family"]), default="state", help="Merge a family's states."
)
@click.option(
    "--format", type=click.Choice(["csv", "bed"]), help="BED holds segments. CSV, unless -o ends in .bed."
)
@options.plot(f"the states along the first {PLOTTED_SEQUENCES} sequences")
@options.together(options.keep, options.output(".csv"), options.data, options.running)
def decode(
    model: str,
    method: str,
    segments: bool,
    by: str,
    format: str | None,
    plot: str | None,
    output: str,
    **given: Any,
) -> None:
    """Write an HMM's states as CSV, a row for each step."""
    from netc.cli.job import Job
    from netc_runtime.data.results import Merger, segment_columns, state_columns
    from netc_runtime.data.writing import Columns, write_bed, write_csv
    from netc_runtime.plots import Decoded, states_along

    format = format or ("bed" if suffix_of(output) == ".bed" else "csv")
    segments |= format == "bed"
    if segments and given["keep"]:
        raise click.UsageError("--keep copies a cell for each step, so it cannot go with segments")
    check_files([model, given["data"]], [output, plot])
    job = Job.start(model, given, "hmm")
    merger = Merger(job.model.families if by == "family" else job.model.states)
    numeric = [each.name for each in job.model.inputs if not each.is_category]
    plotted: list[Decoded] = []

    def batches() -> Iterator[Columns]:
        for examples in job.read_inputs(shows_progress=not file.isatty(), **given):
            states = [merger.merged(each) for each in _states(job, examples, method)]
            for index, each in enumerate(states if plot else ()):
                if len(each) and len(plotted) < PLOTTED_SEQUENCES:
                    observations = {name: examples.values[name][index] for name in numeric}
                    plotted.append(Decoded(f"{method}, sequence {examples.ids[index]}", each, observations))
            yield (segment_columns if segments else state_columns)(examples, states, merger.names)

    with writing(output) as file:
        (write_bed if format == "bed" else write_csv)(file, batches())
        if plot:
            write_figure(plot, states_along(plotted, merger.names))


def _states(job: Job, examples: Examples, method: str) -> list[Any]:
    """For each sequence a path of indices, or a row of probabilities for each step."""
    from netc.cli.job import blaming

    job.expect(examples, passes=2 if method == "posterior" else 1, batch=1 if method == "filter" else None)
    sequences = job.inputs(examples)
    if method == "filter":
        filtered = []
        for index, sequence in enumerate(sequences):
            with blaming(examples, index):
                filtered.append(job.model.filter(sequence))
        return filtered
    with blaming(examples):
        if method == "posterior":
            return list(job.model.posterior_many(sequences))
        return [path.indices for path in job.model.viterbi_many(sequences)]
