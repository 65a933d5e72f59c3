"""The commands that need no data: check, compile, show and graph."""

from pathlib import Path
from typing import Any

import click

import netc_spec
from netc.cli import options
from netc.cli.errors import message
from netc.cli.files import check_files, named_after, read_source, suffix_of, write

PICTURE_FORMATS = ("svg", "dot", "png", "pdf")


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.source
def check(files: tuple[str, ...], name: str | None, constants: dict[str, Any]) -> None:
    """Report errors, or print shapes, parameter counts and cost."""
    from netc.views.table import table

    tables, failed = [], False
    for path in files:
        try:
            source = read_source(path, name, constants)
            models = (
                list(source.program.values()) if source.name is None and source.program else [source.checked]
            )
        except (netc_spec.SpecError, ValueError, OSError) as error:
            click.echo(message(error), err=True)
            failed = True
            continue
        for warning in source.program.warnings:
            click.echo(warning, err=True)
        tables += [table(model).rstrip() + "\n" for model in models]
    write("-", "\n".join(tables))
    if failed:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("source")
@options.output(".py", named_after_source=True)
@click.option("--target", type=click.Choice(["numpy", "numba"]), default="numpy", show_default=True)
@click.option("--inference", is_flag=True, help="Leave the training code out.")
@click.option("--derivatives", is_flag=True, help="Add trace, jvp, vjp and jacobian.")
@options.source
def compile(source: str, output: str | None, name: str | None, constants: dict[str, Any], **how: Any) -> None:
    """Write a standalone Python module. From a model file, it is trained."""
    from netc.emit.part import Options
    from netc_runtime.loader import is_generated

    if output is None:
        output = named_after(source, ".py")
        if Path(output).is_file() and not is_generated(Path(output).read_bytes()):
            raise click.UsageError(f"{output} exists, and netc did not write it: name the output with -o")
    check_files([source], [output])
    write(output, read_source(source, name, constants).module(Options(**how)))


@click.command()
@click.argument("model")
@options.output(".net")
@options.source
def show(model: str, output: str, name: str | None, constants: dict[str, Any]) -> None:
    """Print a trained HMM or network of neurons as .net text."""
    from netc.views.show import show

    check_files([model], [output])
    source = read_source(model, name, constants)
    write(output, show(source.checked, source.load("numpy")))


@click.command()
@click.argument("source")
@options.output(".svg", named_after_source=True)
@click.option("--format", type=click.Choice(PICTURE_FORMATS), help="By default as the output's name ends.")
@options.source
def graph(
    source: str, output: str | None, format: str | None, name: str | None, constants: dict[str, Any]
) -> None:
    """Draw a network, or an HMM's states."""
    from netc.views.pictures import picture

    output = output or named_after(source, f".{format or 'svg'}")
    format = format or ("svg" if output == "-" else suffix_of(output)[1:])
    if format not in PICTURE_FORMATS:
        raise click.UsageError(f"{output} must end in .svg, .dot, .png or .pdf, unless --format is given")
    check_files([source], [output])
    found = read_source(source, name, constants)
    write(output, picture(found.checked, format, found.load("numpy").params if found.snapshot else None))
