"""netc predict"""

from typing import Any

import click

from netc.cli import options
from netc.cli.files import check_files, writing


@click.command()
@click.argument("model")
@click.option("--probabilities", is_flag=True, help="Add a column for each symbol of a category output.")
@options.together(options.keep, options.output(".csv"), options.data, options.running)
def predict(model: str, probabilities: bool, output: str, **given: Any) -> None:
    """Write a network's outputs as CSV, a row for each input row."""
    from netc.cli.job import Job, blaming
    from netc_runtime.data.results import prediction_columns
    from netc_runtime.data.writing import Columns, write_csv

    check_files([model, given["data"]], [output])
    job = Job.start(model, given, "network")
    outputs = job.model.outputs
    if probabilities and not any(each.is_category for each in outputs):
        raise click.UsageError(f"--probabilities needs a category output, and {job.model.name} has none")

    def by_name(results: Any) -> Any:
        return results if len(outputs) > 1 else {outputs[0].name: results}

    def columns(examples: Any) -> Columns:
        job.expect(examples, passes=1 + probabilities)
        with blaming(examples):
            predicted = by_name(job.model.predict(job.inputs(examples)))
            chances = by_name(job.model.forward(job.inputs(examples))) if probabilities else {}
        return prediction_columns(examples, job.lengths(examples), outputs, predicted, chances)

    with writing(output) as file:
        write_csv(file, map(columns, job.read_inputs(shows_progress=not file.isatty(), **given)))
