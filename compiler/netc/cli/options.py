"""Options that several commands take."""

import ast
import csv
import io
import os
from collections.abc import Callable
from typing import Any

import click

from netc.cli.files import suffix_of

Decorator = Callable[[Any], Any]

# Other content under such a name would pass for what it is not, or replace a source or a model by mistake.
TELLING_SUFFIXES = (".net", ".safetensors", ".gz", ".parquet", ".xlsx", ".npy", ".npz")


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _constants(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    constants = {}
    for each in given:
        name, equals, text = map(str.strip, each.partition("="))
        if not (name and equals):
            raise click.BadParameter(f"{each!r} is not of the form name=value")
        try:
            constants[name] = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
        except (ValueError, SyntaxError):
            constants[name] = text  # The shell has taken the quotes of a text.
    return constants


def _names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for row in csv.reader(given, skipinitialspace=True) for name in row)


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a text encoding") from None
    return name


def _threads(context: click.Context, option: click.Parameter, count: int | None) -> int | None:
    # These libraries size their own pools when they are imported, which is still to come.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS") if count else ():
        os.environ[name] = str(count)
    return count


def _names_option(flag: str, help: str) -> Decorator:
    return click.option(flag, multiple=True, callback=_names, metavar="A,B", help=help)


def plot(what: str) -> Decorator:
    def check(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        from netc_runtime.extras import require

        if path is not None:
            if suffix_of(path) not in (".png", ".svg", ".pdf"):
                raise click.BadParameter("its name must end in .png, .svg or .pdf")
            require("matplotlib", "plots")  # Now, and not once the work is done.
        return path

    return click.option("--plot", metavar="FILE", callback=check, help=f"Draw {what} as .png, .svg or .pdf.")


def output(suffix: str, *, named_after_source: bool = False) -> Decorator:
    """`suffix` is the usual one for what the command writes."""

    def check(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path == "":
            raise click.BadParameter("the name is empty")
        if (given := suffix_of(path or "")) in TELLING_SUFFIXES and given != suffix:
            raise click.BadParameter(f"this command writes {suffix or 'text'}, and no {given} file")
        return path

    help = "Write here, and not to standard output."
    if named_after_source:
        help = f"By default SOURCE's name with {suffix}, in the current folder."
    default = None if named_after_source else "-"
    return click.option("-o", "--output", metavar="FILE", default=default, callback=check, help=help)


def _data(context: click.Context, argument: click.Parameter, path: str) -> str:
    if suffix_of(path) in (".net", ".safetensors"):
        raise click.BadParameter(f"{path} is a model, which comes before the data")
    return path


source = together(
    click.option(
        "-D", "constants", multiple=True, callback=_constants, metavar="NAME=VALUE", help="Set a constant."
    ),
    click.option("--model", "name", metavar="NAME", help="Which of the file's models is meant."),
)
running = together(
    source,
    click.option(
        "--target",
        type=click.Choice(["numpy", "numba"]),
        help="By default numpy for a job that ends before Numba would have compiled it.",
    ),
    click.option(
        "--threads",
        type=click.IntRange(1),
        callback=_threads,
        is_eager=True,
        metavar="N",
        help="The most threads to compute on.",
    ),
)
data = together(
    click.argument("data", callback=_data),
    _names_option("--columns", "Names for the columns of a table without a header."),
    click.option("--group", metavar="COLUMN", help="A change in this column starts a new sequence."),
    _names_option("--ignore", "Columns that a lone tensor input does not take."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is ambiguous."),
    click.option("--encoding", default="utf-8", callback=_encoding, help="Of text; UTF-8 by default."),
)
targets = together(
    _names_option("--target-column", "The columns of the targets, or of an HMM's known states."),
    click.option("--labels", metavar="FILE", help="A second file with the targets or known states."),
)
keep = _names_option("--keep", "Columns to copy to the output.")
