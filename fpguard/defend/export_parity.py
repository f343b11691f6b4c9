"""How closely an exported model agrees with the original."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Self

import numpy as np

from fpguard.base.errors import InputError
from fpguard.base.files import hash_value
from fpguard.models.attributor import Scores

_MOST_TEXTS = 300
_LONG_WORDS = 700  # more than 512 tokens

_SAME_LABELS = 0.99
# Labels alone can agree by luck. A mean gap of g moves about that share of texts across a boundary.
_MEAN_GAP, _LARGEST_GAP = 0.01, 0.1
_FLOAT_GAP = 0.001  # without rounding, anything more is a fault in the conversion


@dataclass(frozen=True)
class Parity:
    """A text's gap is the largest difference in any of its probabilities."""

    texts: int
    same_labels: float
    mean_gap: float
    largest_gap: float

    @classmethod
    def between(cls, original: Scores, exported: Scores) -> Self:
        gaps = np.nan_to_num(np.abs(original.probabilities - exported.probabilities).max(axis=1), nan=1.0)
        same = np.mean([a == b for a, b in zip(original.named(), exported.named(), strict=True)])
        return cls(len(gaps), float(same), float(gaps.mean()), float(gaps.max()))

    def passes(self, rounded: bool) -> bool:
        largest = _LARGEST_GAP if rounded else _FLOAT_GAP
        return self.same_labels >= _SAME_LABELS and self.mean_gap <= _MEAN_GAP and self.largest_gap <= largest

    def __str__(self) -> str:
        return (
            f"{self.same_labels:.1%} of {self.texts} labels are the same, and probabilities differ by "
            f"{self.mean_gap:.4f} on average and {self.largest_gap:.4f} at most"
        )


def parity_texts(texts: Iterable[str]) -> list[str]:
    """A sample of the different texts, whatever their order, then one long text made of their words."""
    sample = heapq.nsmallest(_MOST_TEXTS, {text for text in texts if text.strip()}, key=hash_value)
    if not sample:
        raise InputError("There are no texts to check the export on. Give some like those it will judge.")
    words = (word for text in sample for word in text.split())
    return [*sample, " ".join(islice(cycle(words), _LONG_WORDS))]
