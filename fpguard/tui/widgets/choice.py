"""A setting on one line, which opens a list of its values."""

from collections.abc import Iterable
from dataclasses import dataclass

from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from fpguard.tui.text import fitted, line, plain, soft
from fpguard.tui.widgets.picker import Picker

ATTRIBUTOR_HINT = "Or type a bundle, ONNX file, model folder, module:name or URL"
TEXTS_HINT = "Or type the path of a table of texts"
_LONGEST = 40  # characters of a value in a form. A path loses its start, which says least


class Choice(Widget, can_focus=True):
    """`blank` names the value None, where that is allowed. `typed` is the hint for a value not on offer."""

    ALLOW_SELECT = False
    BINDINGS = [Binding("enter,space", "open", "choose", show=False)]

    @dataclass
    class Changed(Message):
        """By the user, and never by `offer` or `choose`."""

        choice: Choice

        @property
        def control(self) -> Choice:
            return self.choice

    def __init__(
        self, label: str, id: str, blank: str | None = None, typed: str | None = None, several: bool = False
    ) -> None:
        super().__init__(id=id)
        self.values: tuple[str, ...] = ()
        self._label, self._blank, self._typed, self._several = label, blank, typed, several
        self._offered: list[str] = []

    @property
    def value(self) -> str | None:
        return self.values[0] if self.values else None

    def offer(self, options: Iterable[object]) -> None:
        """Keep the present value if it is still valid."""
        self._offered = list(dict.fromkeys(map(str, options)))
        kept = [value for value in self.values if self._typed or value in self._offered]
        self.choose(*(kept or ([] if self._blank or self._typed else self._offered[:1])))

    def choose(self, *values: object) -> None:
        chosen = tuple(str(value) for value in values if value is not None)
        if chosen != self.values:
            self.values = chosen
            self.refresh(layout=True)

    def cycle(self) -> None:
        if values := [value for value, _ in self._options()]:
            self._pick(values[(values.index(self.value) + 1) % len(values) if self.value in values else 0])

    def _options(self) -> list[tuple[str | None, str]]:
        blank = [(None, self._blank)] if self._blank else []
        return [*blank, *((value, value) for value in dict.fromkeys([*self._offered, *self.values]))]

    def _pick(self, value: str | None) -> None:
        if self._several and value in self.values:
            self.choose(*(other for other in self.values if other != value))
        else:
            self.choose(*(self.values if self._several else ()), value)
        self.post_message(self.Changed(self))

    def on_click(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        self.app.call_next(self._open)  # the app then holds back further keys until the list is there

    async def _open(self) -> None:
        title, options = self._label.strip(), self._options()
        if (options or self._typed) and self.screen.is_active:
            picker = Picker(
                title, options, lambda: self.values or [None], self._pick, self._typed, self._several
            )
            await self.app.push_screen(picker)

    def render(self) -> Content:
        shown = ", ".join(self.values) or self._blank or "choose"
        room = (
            _LONGEST if any(node.has_class("form") for node in self.ancestors) else self.app.size.width // 5
        )
        value = plain(shown if len(shown) <= room else f"…{shown[1 - room :]}", "bold" if self.values else "")
        style = "reverse $primary on $background" if self.has_focus else "on $panel"
        return line(soft(f"{self._label} "), plain(line(" ", fitted(value, value.cell_length), " ▾ "), style))
