"""The habits in which a batch departs from an author, in plain words."""

from collections.abc import Iterable, Sequence

import numpy as np

from fpguard.audit.intervals import Floats
from fpguard.audit.provenance.comparison import Comparison
from fpguard.audit.provenance.reference import Reference, Sample
from fpguard.audit.provenance.style import MEASURES
from fpguard.audit.provenance.tokens import Ints
from fpguard.audit.provenance.verdict import Difference

_CLEAR = 3.0  # standard errors
_SHOWN = 6
_HALLMARK, _OVERDONE = 1.5, 1.5  # times the other authors' rate, and times the author's

_NAMES = {
    ",": "commas", ".": "full stops", ";": "semicolons", ":": "colons", "-": "hyphens", "–": "en dashes",
    "—": "em dashes", "(": "opening brackets", ")": "closing brackets", "'": "apostrophes",
    '"': "quotation marks", "*": "asterisks", "#": "hash marks", "?": "question marks",
    "!": "exclamation marks", "\n": "line breaks", "\n\n": "paragraph breaks", "<symbol>": "rare symbols",
    "<number>": "numbers", "<Name>": "capitalised words", "<word>": "uncommon words",
    **{f"<{ending}>": f"words in -{ending}" for ending in ("ing", "ed", "ly", "ion", "s")},
}  # fmt: skip


def differences(
    reference: Reference, author: str, own: Sample, batch: Sample, found: Comparison
) -> list[Difference]:
    usual, seen = _rates(own), _rates(batch)
    listed = []
    for column in _distinct(reference, _clear_columns(found, seen - usual)):
        habit, ratio = _name(reference, column), seen[column] / max(usual[column], 1e-9)
        if not seen[column]:
            words = f"none, against {usual[column]:.1f} in 1,000 of {author}'s words"
        elif not usual[column]:
            words = f"{seen[column]:.1f} in 1,000 words, against none from {author}"
        else:
            times = f"{ratio:.{0 if ratio >= 10 else 1 if abs(ratio - 1) > 0.3 and ratio > 0.1 else 2}f}×"
            words = f"{times} {author}'s" + " rate" * bool(column < own.counts.shape[1])
        listed.append(
            Difference(
                habit=habit, batch_rate=seen[column], reference_rate=usual[column], words=f"{habit}: {words}"
            )
        )
    return listed


def overdone(
    reference: Reference, own: Sample, rivals: Sequence[Sample], batch: Sample, found: Comparison
) -> list[str]:
    """Habits that mark the author out, and that the batch has far more of, as an imitation would."""
    usual, seen = _rates(own), _rates(batch)
    hallmark = usual > _HALLMARK * np.mean([_rates(rival) for rival in rivals], axis=0)
    columns = [
        c for c in _clear_columns(found, seen - usual) if hallmark[c] and seen[c] > _OVERDONE * usual[c]
    ]
    names = [_name(reference, column) for column in _distinct(reference, columns)]
    return names if len(names) > 1 else []


def _rates(texts: Sample) -> Floats:
    return np.append(1000 * texts.counts.sum(axis=0) / texts.words.sum(), np.exp(texts.measures.mean(axis=0)))


def _clear_columns(found: Comparison, change: Floats) -> Ints:
    """Those that differ with lengths held equal, and the same way without, by their part in the test."""
    gaps = found.contrast @ found.habit_rows / max(float(np.linalg.norm(found.contrast)), 1e-9)
    clear = np.abs(gaps) > _CLEAR * np.maximum(found.habit_rows.std(axis=0), 1e-9)
    clear &= gaps * change[found.habit_columns] > 0
    order = np.argsort(-np.abs(gaps), kind="stable")
    return np.asarray(found.habit_columns[order[clear[order]]])


def _distinct(reference: Reference, columns: Iterable[int]) -> list[int]:
    """The first few, without a pair of tokens that only repeats what one of them shows alone."""
    tokens = {column: _tokens(reference, column) for column in columns}
    alone = {each[0] for each in tokens.values() if len(each) == 1}
    return [column for column, each in tokens.items() if len(each) < 2 or alone.isdisjoint(each)][:_SHOWN]


def _tokens(reference: Reference, column: int) -> tuple[str, ...]:
    """None for a measure."""
    return reference.habit_tokens[column] if column < len(reference.habit_tokens) else ()


def _name(reference: Reference, column: int) -> str:
    if not (tokens := _tokens(reference, column)):
        return MEASURES[column - len(reference.habit_ngrams)]
    if len(tokens) == 2 and all(map(str.isalpha, tokens)):
        return f'"{" ".join(tokens)}"'
    return " before ".join(_NAMES.get(token, f'"{token}"') for token in tokens)
