"""Ranks edits by the ensemble's weights, reading only the few words around each change."""

import re
from collections.abc import Sequence

import numpy as np

from fpguard.attack.edits.edit import Edit
from fpguard.attack.surrogate import Ensemble, Floats
from fpguard.attack.surrogate_features import framed

_TWO_WORDS = re.compile(r"\S*\s+\S+\s+\S+|.*", re.DOTALL)
_REACH = 40  # characters
_FRAME = framed("").index(" ") + 1
_MOST_FRAGMENTS = 20_000


class Guide:
    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._known: dict[str, Floats] = {}  # the drafts of one text share most of their fragments

    def effects(self, text: str, edits: Sequence[Edit]) -> Floats:
        """How far each edit moves each label's logit: [edits, labels]. It leaves out the change in length."""
        total = np.zeros((len(edits), len(self._ensemble.profile.labels)))
        if not edits:
            return total
        whole = framed(text)
        places: dict[tuple[int, int], tuple[str, str, str]] = {}  # rival edits often share a place
        owners, before, after = [], [], []
        for number, edit in enumerate(edits):
            for start, end, new in edit.changes:
                if (start, end) not in places:
                    places[start, end] = _around(whole, start + _FRAME, end + _FRAME)
                left, old, right = places[start, end]
                owners.append(number)
                before.append(left + old + right)
                after.append(left + new + right)
        evidence = self._evidence(after + before)
        np.add.at(total, owners, evidence[: len(after)] - evidence[len(after) :])
        return np.asarray(total / np.sqrt(len(whole)))

    def _evidence(self, fragments: Sequence[str]) -> Floats:
        known = self._known = self._known if len(self._known) < _MOST_FRAGMENTS else {}
        if new := [fragment for fragment in dict.fromkeys(fragments) if fragment not in known]:
            known.update(zip(new, self._ensemble.evidence(new), strict=True))
        return np.array([known[fragment] for fragment in fragments])


def _around(text: str, start: int, end: int) -> tuple[str, str, str]:
    left = _two_words(text[max(start - _REACH, 0) : start][::-1])[::-1]
    return left, text[start:end], _two_words(text[end : end + _REACH])


def _two_words(text: str) -> str:
    match = _TWO_WORDS.match(text)
    return match.group() if match else text
