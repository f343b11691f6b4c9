"""What every screen has: the two bars, its help, and the open run."""

from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.screen import Screen

from fpguard.tui.text import soft
from fpguard.tui.widgets.bars import KeyBar, NavBar
from fpguard.tui.widgets.choice import Choice
from fpguard.tui.widgets.sheet import Sheet
from fpguard.tui.work import Failed

if TYPE_CHECKING:
    from fpguard.tui.app import FpguardApp

NO_RUN = soft("No run is open. Press o to open one or to try the demo, or 5 to make one.")


class Page(Screen[None]):
    NAME: ClassVar[str]
    GUIDE: ClassVar[str]  # paragraphs, for the help
    KEYS: ClassVar[dict[str, str]]

    app: FpguardApp

    def compose(self) -> ComposeResult:
        yield NavBar(self.NAME)
        yield from self.content()
        yield KeyBar()

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.watch(self.app, "place", self.query_one(NavBar).show_place)

    def sheet(self, id: str) -> Sheet:
        return self.query_one(f"#{id}", Sheet)

    def choice(self, id: str) -> Choice:
        return self.query_one(f"#{id}", Choice)

    def action_cycle(self, id: str) -> None:
        self.choice(id).cycle()

    def action_choose(self, id: str) -> None:
        self.choice(id).action_open()

    def action_type(self) -> None:
        self.set_focus(self.query("Field, Editor").first())  # at once, since letters may be waiting

    @on(Choice.Changed, ".filters Choice")
    def action_leave_field(self) -> None:
        """Give the focus back to the screen's main part, so that its keys work again."""
        self.set_focus(self.query(self.AUTO_FOCUS).first())

    def on_failed(self, message: Failed) -> None:
        message.stop()
        self.show_failure(message)

    def show_failure(self, failure: Failed) -> None:
        self.app.complain(failure.reason)
