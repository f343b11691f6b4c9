"""One-line inputs."""

import os
import re
from pathlib import Path

from textual.binding import Binding
from textual.suggester import Suggester
from textual.widgets import Input

from fpguard.base.printable import printable


def typed_path(value: str) -> str:
    """Less the quotes that a terminal puts around a dropped file, and Windows around a copied path."""
    bare = re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip())
    return os.path.expanduser(bare)  # noqa: PTH111 (a Path would mangle a URL, and raise on ~nobody)


class Field(Input):
    BINDINGS = [Binding("escape", "screen.leave_field", "done")]

    def __init__(self, placeholder: str = "", id: str | None = None, paths: bool = False) -> None:
        suggester = _Paths(use_cache=False, case_sensitive=True) if paths else None
        super().__init__(placeholder=placeholder, id=id, suggester=suggester, compact=True)
        self.cursor_blink = False

    def replace(self, text: str, start: int, end: int) -> None:
        super().replace(printable(text), start, end)  # an Input would send pasted escapes to the terminal


class _Paths(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        folder, start = os.path.split(value)
        try:
            names = sorted(entry.name for entry in Path(typed_path(folder)).iterdir())
        except OSError, ValueError:
            return None
        fitting = (name for name in names if name.startswith(start) and name.isprintable())
        return next((value + name[len(start) :] for name in fitting if start or name[0] != "."), None)
