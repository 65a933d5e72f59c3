"""Turns whatever ends a command early into a message and an exit status."""

import os
import sys
import warnings
from typing import Any

import click

import netc_spec

INTERRUPTED = 130
PIPE_CLOSED = 141


def message(error: Exception) -> str:
    if isinstance(error, netc_spec.SpecError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return "error: " + ": ".join(str(part) for part in (error.filename, error.strerror) if part)
    if isinstance(error, MemoryError):
        return f"error: out of memory. {error}".strip()
    if isinstance(error, ValueError | OSError | ImportError):
        return f"error: {error}"
    return f"error: a fault in netc, {type(error).__name__}: {error}\nNETC_DEBUG=1 shows where it arose."


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: click.echo(message, err=True)
                super().invoke(ctx)
            sys.stdout.flush()
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            # Python flushes standard output once more on its way out, and would report the same again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(PIPE_CLOSED)
        except Exception as error:
            if os.environ.get("NETC_DEBUG"):
                raise
            click.echo(message(error), err=True)
            ctx.exit(1)
