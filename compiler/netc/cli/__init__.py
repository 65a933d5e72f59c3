"""The `netc` command. A command imports what it needs when it runs, so that `--help` is quick."""

import click

from netc.cli import decode, evaluate, predict, sample, sources, train
from netc.cli.errors import Commands


@click.group(
    cls=Commands,
    commands=[
        sources.check,
        sources.compile,
        train.train,
        evaluate.evaluate,
        predict.predict,
        decode.decode,
        sample.sample,
        sources.show,
        sources.graph,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="netc")
def main() -> None:
    """Compiles, trains and runs neural networks and hidden Markov models.

    A SOURCE or MODEL is a .net file, or a model file that `netc train` wrote. DATA is a CSV, TSV, Parquet,
    .npy, .npz, IDX, FASTA or text file, which may be gzipped. `-` is standard input or output.
    """
