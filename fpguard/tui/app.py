"""The application: its screens, and the run that they share."""

import gc
import logging
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.message import Message
from textual.reactive import var
from textual.widgets import Input, TextArea

from fpguard.audit.summary import Summary
from fpguard.base.printable import printable
from fpguard.tui.launch import Launch
from fpguard.tui.screens.help import Help
from fpguard.tui.screens.overview import Overview
from fpguard.tui.screens.page import Page
from fpguard.tui.screens.start import Start
from fpguard.tui.themes import DARK, LIGHT
from fpguard.tui.widgets.bars import PAGES
from fpguard.tui.work import Failed, in_background
from fpguard.workflows.browse.nearby import Nearby, find_nearby, saved_summary

if TYPE_CHECKING:
    from fpguard.workflows.browse.examples import Browser
    from fpguard.workflows.browse.inputs import Sources


@dataclass
class Loaded(Message):
    pages: tuple[type[Page], ...]


@dataclass
class Opened(Message):
    browser: Browser


@dataclass
class Surveyed(Message):
    nearby: Nearby
    sources: Sources


class FpguardApp(App[None]):
    TITLE = "fpguard"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (124, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]
    MODES = {"start": Start, "overview": Overview}
    BINDINGS = [
        *(Binding(str(number), f"go('{page}')", show=False) for number, page in enumerate(PAGES, 1)),
        Binding("o", "go('start')", show=False),
        Binding("t", "switch_theme", show=False),
        Binding("question_mark", "help", "help"),
        Binding("q", "quit", "quit"),
    ]

    # Screens watch these. `summary` comes first, from a file; `browser` once the rows have been checked.
    place = var("")
    summary: var[Summary | None] = var(None)
    browser: var[Browser | None] = var(None)
    nearby = var(Nearby())
    sources: var[Sources | None] = var(None, always_update=True)

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self.launch, self.folder = launch, launch.run
        self.animation_level = "none"
        self._waiting: list[Callable[[], object]] | None = []  # None once the library is loaded
        self._warnings = _Warnings(self)
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.theme = DARK.name
        self.open_run(launch.run)

    async def on_mount(self) -> None:
        logging.getLogger("fpguard").addHandler(self._warnings)
        # Textual's stand-in for stderr has no descriptor, without which tqdm cannot make its lock on macOS.
        sys.stderr.fileno = lambda: 2  # type: ignore[method-assign]
        # Not DEFAULT_MODE: Textual mounts that screen while the screen stack is empty, and Input then raises.
        await self.switch_mode("overview" if self.folder else "start")
        self.call_after_refresh(in_background, self, "load", _load_pages)

    def on_unmount(self) -> None:
        logging.getLogger("fpguard").removeHandler(self._warnings)
        gc.unfreeze()  # frozen objects are never finalized, which native libraries report as leaks at exit

    async def on_event(self, event: events.Event) -> None:
        """Act on a key before reading the next. Textual would send `/query` to the list, and quit at `q`."""
        is_command = (
            isinstance(event, events.Key)
            and not event.is_forwarded
            and not isinstance(self.focused, Input | TextArea)
            and await self._check_bindings(event.key)
        )
        if not is_command:
            await super().on_event(event)

    def when_loaded(self, action: Callable[[], object]) -> None:
        """The library loads behind the first screen, on one thread: two could meet half-loaded modules."""
        if self._waiting is None:
            action()
        else:
            self._waiting.append(action)

    def on_loaded(self, message: Loaded) -> None:
        for page in message.pages:
            self.add_mode(page.NAME, page)
        gc.freeze()  # or each full collection walks the library's objects, for longer than a key may take
        waiting, self._waiting = self._waiting or [], None
        for action in waiting:
            action()

    def open_run(self, folder: Path | None) -> None:
        self.folder, self.place, self.browser = folder, str(folder or ""), None
        self.summary = saved_summary(folder) if folder else None
        self.when_loaded(
            lambda: in_background(self, "open", lambda: _open(folder) if folder else _survey(None))
        )

    def on_opened(self, message: Opened) -> None:
        self.summary, self.browser = message.browser.run.summary, message.browser
        in_background(self, "open", lambda: _survey(message.browser))

    def on_surveyed(self, message: Surveyed) -> None:
        self.nearby, self.sources = message.nearby, message.sources

    def on_failed(self, message: Failed) -> None:
        self.complain(message.reason)
        if message.job == "open" and self.folder and self.browser is None:
            self.open_run(None)
            self.action_go("start")

    def complain(self, reason: str) -> None:
        self.notify(printable(reason), title="Error", severity="error", timeout=12, markup=False)

    def _fatal_error(self) -> None:
        """Textual's own report prints every local variable, with users' texts and addresses."""
        last = "".join(traceback.format_exc().splitlines(keepends=True)[-4:])
        self.panic(Text(printable(f"Error: the TUI stopped on a fault of its own.\n{last}")))

    def delay_update(self, delay: float = 0) -> None:
        """Textual would hold back each switch of screen by 50 ms."""

    def action_go(self, page: str) -> None:
        def go() -> None:
            self.call_next(self.switch_mode(page))  # further keys wait until the screen is built

        if page in self.MODES:
            go()
        else:
            self.when_loaded(go)

    async def visit[SomePage: Page](self, page: type[SomePage]) -> SomePage:
        await self.switch_mode(page.NAME)
        return next(screen for screen in self.screen_stack if isinstance(screen, page))

    async def action_quit(self) -> None:
        busy = any(worker.group in ("stress", "demo") for worker in self.workers)
        self.exit(message="Saving the present chunk of work. Ctrl+C stops at once." if busy else None)

    def action_help(self) -> None:
        if isinstance(self.screen, Page):
            self.push_screen(Help(self.screen))

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.theme == DARK.name else DARK.name


class _Warnings(logging.Handler):
    def __init__(self, app: FpguardApp) -> None:
        super().__init__(logging.WARNING)
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        self._app.notify(printable(record.getMessage()), severity="warning", markup=False)


def _load_pages() -> Loaded:
    return Loaded(import_module("fpguard.tui.screens.later").PAGES)


def _open(folder: Path) -> Opened:
    from fpguard.audit.run import Run
    from fpguard.workflows.browse.examples import Browser

    run = Run.open(folder)
    _ = run.summary  # computed here, and not on the UI thread
    return Opened(Browser(run))


def _survey(browser: Browser | None) -> Surveyed:
    from fpguard.workflows.browse.inputs import find_sources

    if browser is None:
        nearby = find_nearby(".")
        return Surveyed(nearby, find_sources(nearby))
    nearby = find_nearby(browser.run.folder.resolve().parent, ".")
    return Surveyed(nearby, find_sources(nearby, browser.run.rows.manifest))
