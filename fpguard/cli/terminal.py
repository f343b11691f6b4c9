"""Results on stdout; progress and warnings on stderr. Users' text is never read as markup or escapes."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from fpguard.base import progress
from fpguard.base.printable import printable
from fpguard.models.neural.team import is_leader

_LOG_EVERY_SECONDS = 15


class _Stdout(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means a failed gate


def say(message: str = "", style: str = "") -> None:
    _Stdout().print(Text(printable(message), style=style), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    say()
    if title:
        say(title, "bold")
    # A log or a pipe has no width to fit, and wrapping there only hurts.
    _Stdout(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress_on_stderr() -> Iterator[None]:
    handler = _Warnings()
    logger = logging.getLogger("fpguard")
    logger.addHandler(handler)
    display = _Bars() if sys.stderr.isatty() else _log_lines
    try:
        with progress.shown_by(display) if is_leader() else nullcontext():
            yield
    finally:
        logger.removeHandler(handler)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(f"Warning: {printable(record.getMessage())}", file=sys.stderr)


class _Bars:
    """One bar for each running step. The display closes between steps, so that results print cleanly."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        self._bars = Progress(
            *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
        )

    @contextmanager
    def __call__(self, title: str, total: int | None) -> Iterator[progress.Advance]:
        task = self._bars.add_task(printable(title), total=total)
        self._bars.start()
        try:
            yield lambda done: self._bars.advance(task, done)
        finally:
            self._bars.remove_task(task)
            if not self._bars.tasks:
                self._bars.stop()


@contextmanager
def _log_lines(title: str, total: int | None) -> Iterator[progress.Advance]:
    title = printable(title)
    print(f"{title}...", file=sys.stderr)
    finished, last_line = 0, time.monotonic()

    def advance(done: int) -> None:
        nonlocal finished, last_line
        finished += done
        if time.monotonic() - last_line > _LOG_EVERY_SECONDS:
            last_line = time.monotonic()
            print(f"{title}: {finished}" + (f" of {total}" if total else ""), file=sys.stderr)

    yield advance
