"""One batch against one author's texts, with lengths held equal and an allowance for what a shift can do."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fpguard.audit.intervals import Floats
from fpguard.audit.provenance import statistics
from fpguard.audit.provenance.reference import Sample
from fpguard.audit.provenance.statistics import Effect, Rows, residuals
from fpguard.audit.provenance.subjects import unit_rows
from fpguard.audit.provenance.tokens import Ints

# The differences that never accuse: a base, for documents that are longer or shorter than the reference's,
# and more for each unit by which their subjects differ. benchmarks/verify_shifts.py measures what shifts do.
_HABIT_ALLOWANCE = 0.08, 1.2
_WITNESS_ALLOWANCE = 0.2, 0.8
_SHIFT_A_SHORTFALL = 0.08  # times its square. benchmarks/verify_formats.py measures what cutting does
_MIN_TEXTS_A_HABIT = 5


@dataclass(frozen=True)
class Comparison:
    """Rows are the author's texts, and then the batch's."""

    in_batch: NDArray[np.bool_]
    contrast: Floats  # `in_batch`, less what lengths can tell of it
    habit_columns: Ints
    habit_rows: Rows  # each text's habits, less what lengths can tell
    leanings: Floats  # [texts, authors]: the witness's score for each author over the claimed one, likewise
    habits: Effect  # how far the batch's habits as a whole lie from the author's
    rivals: dict[int, Effect]  # how far it leans to each other author
    length: Effect  # how much longer its texts are
    paired: bool

    def p_value(self, subject_shift: float, shortfall: float = 0.0) -> float:
        """Against the claim that the author wrote the batch, on documents that may have shifted.

        `shortfall` is by how many of the author's standard deviations the texts may have been cut short.
        """
        # Pairs keep half of the base, since a near-duplicate document can pass for the same one.
        kept, shift = (0.5, 0.0) if self.paired else (1.0, max(subject_shift, 0))
        shift += _SHIFT_A_SHORTFALL * shortfall**2
        return self._smallest(
            *(kept * base + slope * shift for base, slope in (_HABIT_ALLOWANCE, _WITNESS_ALLOWANCE))
        )

    @property
    def p_same_style(self) -> float:
        return self._smallest(0, 0)

    @property
    def p_same_length(self) -> float:
        longer = self.length.p_value()
        return 1.0 if self.length is statistics.NO_EFFECT else 2 * min(longer, 1 - longer)

    def _smallest(self, habit_allowance: float, witness_allowance: float) -> float:
        """Bonferroni: half of alpha for the habits, and half shared among the rivals."""
        leaning = min((rival.p_value(witness_allowance) for rival in self.rivals.values()), default=math.inf)
        return min(1.0, 2 * self.habits.p_value(habit_allowance), 2 * max(len(self.rivals), 1) * leaning)


def compare(
    own: Sample, batch: Sample, claim: int, weights: Rows, partners: Ints | None = None
) -> Comparison:
    """`partners` gives, for each text of the batch, the row of `own` that is on the same document.

    Each step before the tests treats all rows alike, so that relabelling them is a fair null.
    """
    both = own.plus(batch)
    in_batch = np.arange(len(both)) >= len(own)
    documents = np.log(both.document_words) if both.document_words.all() else None
    length = np.log(both.words)
    lengths = length if documents is None else np.column_stack([length, documents])
    contrast = residuals(in_batch.astype(np.float64), lengths)
    columns, rows = _habit_rows(both, lengths, weights)
    leanings = residuals(both.scores - both.scores[:, [claim]], lengths)
    others = [author for author in range(leanings.shape[1]) if author != claim]
    if partners is None:
        habits = statistics.centre_distance(rows, contrast)
        rivals = [statistics.mean_gap(leanings[:, other], contrast, in_batch) for other in others]
        longer = statistics.mean_gap(
            residuals(length, documents), residuals(in_batch.astype(np.float64), documents), in_batch
        )
    else:
        habits = statistics.paired_distance(rows[in_batch], rows[partners])
        rivals = [
            statistics.paired_gap((leanings[in_batch] - leanings[partners])[:, o], len(own)) for o in others
        ]
        longer = statistics.paired_gap(length[in_batch] - length[partners], len(own))
    by_rival = dict(zip(others, rivals, strict=True))
    return Comparison(
        in_batch, contrast, columns, rows, leanings, habits, by_rival, longer, partners is not None
    )


def _habit_rows(both: Sample, lengths: Floats, weights: Rows) -> tuple[Ints, Rows]:
    """Rows of unit length, so that neither a long text nor an odd one weighs more than another."""
    habits = both.habits
    columns = np.flatnonzero(np.count_nonzero(habits, axis=0) >= _MIN_TEXTS_A_HABIT)
    rows = residuals(habits[:, columns], lengths)
    rows *= weights[columns] / np.maximum(rows.std(axis=0), 1e-3)
    return columns, residuals(unit_rows(rows), lengths)
