"""The command tree, and the exit code of every way a command can end."""

import io
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NoReturn

import typer

from fpguard import __version__
from fpguard.base.errors import FpguardError
from fpguard.base.printable import printable
from fpguard.cli import (
    attack,
    audit,
    collect,
    corpus,
    defend,
    demo,
    gate,
    harden,
    predict,
    student,
    teacher,
    tui,
    verify,
)
from fpguard.cli.flags import make_strict

ERROR = 2  # 1 is kept for a failed gate

app = typer.Typer(
    help="Find out how far to trust a classifier that names the LLM behind a text.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(demo.commands)
corpus.commands.add_typer(collect.commands)
app.add_typer(corpus.commands, name="corpus", help="Check, split, fetch or collect a corpus.")
defend.commands.add_typer(harden.commands)
app.add_typer(defend.commands, name="defend", help="Train, harden or export an attributor.")
app.add_typer(predict.commands)
attack.commands.add_typer(teacher.commands)
attack.commands.add_typer(student.commands)
app.add_typer(attack.commands, name="attack", help="Rewrite texts towards other authors.")
app.add_typer(audit.commands)
app.add_typer(gate.commands)
app.add_typer(verify.commands)
app.add_typer(tui.commands)
make_strict(app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fpguard {__version__}")
        raise typer.Exit


@app.callback()
def _around_each_command(
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    from fpguard.cli.terminal import progress_on_stderr

    context.with_resource(progress_on_stderr())
    context.with_resource(_never_exit_1())


@contextmanager
def _never_exit_1() -> Iterator[None]:
    """typer would end the first two with exit code 1, and other people's code may ask for it."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _stop("")
    except EOFError as error:
        raise FpguardError(f"A file ended too early: {error}") from error
    except SystemExit as error:
        raise FpguardError(f"A library or model ended the program early: {error.code}") from error


def _stop(message: str) -> NoReturn:
    for stream, text in ((sys.stdout, ""), (sys.stderr, printable(message))):
        try:
            stream.write(text)
            stream.flush()
        except OSError:  # a closed pipe or a full disk, on which the last flush would fail again
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(ERROR)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the locale's encoding
    try:
        app(prog_name="fpguard")
    except (FpguardError, OSError) as error:
        _stop(f"Error: {error}\n")
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException:  # a panic in a Rust library is no Exception
        _stop(traceback.format_exc())
