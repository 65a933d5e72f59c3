"""netc sample"""

from typing import Any

import click

from netc.cli import options
from netc.cli.files import check_files, writing


@click.command()
@click.argument("model")
@click.option(
    "--length",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    help="Steps in each sequence; the most, if edges lead to `end`.",
)
@click.option("--count", type=click.IntRange(1), default=1, show_default=True, help="How many sequences.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@options.together(options.output(".csv"), options.source)
def sample(model: str, length: int, count: int, seed: int, output: str, **given: Any) -> None:
    """Draw sequences from an HMM, as CSV with their states."""
    import numpy as np

    from netc.cli.job import Job
    from netc_runtime.data.results import sample_columns
    from netc_runtime.data.writing import write_csv

    check_files([model], [output])
    hmm = Job.start(model, given | {"target": "numpy", "threads": None}, "hmm").model
    seeds = np.random.SeedSequence(seed).generate_state(count, np.uint64).tolist()
    draws = (sample_columns(number, hmm, *hmm.sample(length, each)) for number, each in enumerate(seeds, 1))
    with writing(output) as file:
        write_csv(file, draws)
