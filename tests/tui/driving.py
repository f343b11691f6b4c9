"""Drive the TUI as a user would, and read what it shows."""

import asyncio
import re
from functools import wraps

from textual.events import Key, Paste
from textual.keys import _character_to_key

from fpguard.base.printable import printable
from fpguard.tui.app import FpguardApp
from fpguard.tui.launch import Launch

HOSTILE = "[/b] [bold red]x \x1b[2J\x07 👩‍🔬 \u202eשלום مرحبا"
_PATIENCE = 60  # seconds, which only a test that fails ever waits


def asynchronous(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


class User:
    def __init__(self, run=None, size=(80, 24), **launch):
        self.app = FpguardApp(Launch(run, **launch))
        self._session = self.app.run_test(size=size, notifications=True)

    async def __aenter__(self):
        # App.run installs this factory and App.run_test does not. It changes the order of mount events.
        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        self.pilot = await self._session.__aenter__()
        return self

    async def __aexit__(self, *error):
        await self._session.__aexit__(*error)

    @property
    def screen(self):
        shown = "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())
        assert printable(shown) == shown
        return shown

    async def press(self, *keys):
        await self.pilot.press(*keys)

    def press_at_once(self, characters):
        """As over a slow link, where keys arrive together."""
        for character in characters:
            self.app.post_message(Key(_character_to_key(character), character))

    async def type(self, text):
        """All at once, as a paste."""
        self.app.post_message(Paste(text))
        await self.pilot.pause()

    async def click(self, words, times=1):
        await self.sees(re.escape(words))
        y, row = next((y, row) for y, row in enumerate(self.screen.split("\n")) if words in row)
        await self.pilot.click(offset=(row.index(words), y), times=times)
        if words.endswith("▾"):
            await self.sees("esc (closes|when done)")

    async def sees(self, *patterns):
        """Wait until the screen shows all of these. Line breaks and borders read as one space."""
        for tick in range(_PATIENCE * 10):
            words = re.sub(r"[\s│┃▌]+", " ", self.screen)
            if all(re.search(pattern, words) for pattern in patterns) or not self.app.is_running:
                break
            await asyncio.sleep(0.1 if tick else 0.02)
        assert all(re.search(pattern, words) for pattern in patterns), f"{patterns} in\n{self.screen}"
        return words
