"""What an edit is, which edits go together, and how they are applied."""

import re
from bisect import insort
from collections.abc import Iterable
from typing import NamedTuple

_WORDS_PER_REPEAT = 120  # a text may use a phrase twice, and once more for each run of this many words
_REPEAT_DISTANCE = 70  # characters


class Change(NamedTuple):
    start: int
    end: int
    text: str


class Edit(NamedTuple):
    """One step that keeps a text's meaning. It has several changes when they only make sense together."""

    operator: str
    changes: tuple[Change, ...]  # in order, without overlap
    phrase: str = ""  # the wording that it brings in, which would be a tic if it were repeated
    claims: tuple[str, ...] = ()  # what it relies on; two edits with one claim exclude each other
    mark: str = ""  # a conspicuous string that it brings in, which only suits a target that writes it too

    def describe(self, text: str) -> str:
        start, end, new = self.changes[0]
        more = f" (+{len(self.changes) - 1})" if len(self.changes) > 1 else ""
        return f"{self.operator}: {text[start:end]!r} → {new!r}{more}"


# What an operator offers: the phrase that it brings in, and its changes. A None is one that cannot be made.
Option = tuple[str, tuple[Change | None, ...]]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits that were listed for `text` and are `compatible`."""
    pieces, done = [], 0
    for start, end, new in sorted(change for edit in edits for change in edit.changes):
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


def compatible(text: str, edits: Iterable[Edit]) -> list[Edit]:
    """Take edits in the order given, skipping each that collides with an earlier one or repeats a phrase."""
    chosen: list[Edit] = []
    touched = bytearray(len(text) + 1)
    claimed: set[str] = set()
    repeats = _Repeats(text)
    for edit in edits:
        if not claimed.isdisjoint(edit.claims):
            continue
        if any(touched.find(1, start, end + 1) >= 0 for start, end, _ in edit.changes):
            continue
        if edit.phrase and not repeats.admit(edit.phrase, edit.changes[0].start):
            continue
        chosen.append(edit)
        claimed.update(edit.claims)
        for start, end, _ in edit.changes:
            touched[start : end + 1] = b"\x01" * (end + 1 - start)
    return chosen


class _Repeats:
    """Where each phrase stands in a text, counting those that edits are about to add."""

    def __init__(self, text: str) -> None:
        self._text = text.lower()
        self._limit = 2 + text.count(" ") // _WORDS_PER_REPEAT
        self._places: dict[str, list[int]] = {}

    def admit(self, phrase: str, place: int) -> bool:
        if phrase not in self._places:
            self._places[phrase] = self._find(phrase)
        places = self._places[phrase]
        if len(places) >= self._limit or any(abs(place - other) < _REPEAT_DISTANCE for other in places):
            return False
        insort(places, place)
        return True

    def _find(self, phrase: str) -> list[int]:
        # With the words first and the tests of their edges last, `re` can skip straight to them.
        words = re.escape(phrase)
        edges = rf"(?<!\w{words})" * phrase[0].isalpha() + r"\b" * phrase[-1].isalpha()
        found = re.finditer(words + edges, self._text) if phrase in self._text else ()
        return [match.start() for match in found]
