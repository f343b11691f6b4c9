"""How a text is written: counts of short runs of masked tokens, and measures of its sentences and words."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fpguard.audit.intervals import Floats
from fpguard.audit.provenance.tokens import Ints, Tokens

MEASURES = (
    "length of sentences",
    "length of the longest sentence",
    "length of the shortest sentence",
    "length of the first sentence",
    "length of the last sentence",
    "unevenness of sentences",
    "length of words",
    "share of long words",
    "variety of words",
)

# An n-gram's key is its template's number and its tokens, as digits in this base.
BASE = 1 << 16
_TEMPLATES = ("m", "mm", "ms", "sm", "sms")  # `m` is a masked token and `s` a shape
_SHORTEST_SENTENCE = 4  # tokens; a shorter run between stops is an abbreviation or a list number
_LONG_WORD = 8


def ngrams(tokens: Tokens) -> tuple[Ints, Ints]:
    """The row and the key of each n-gram."""
    views = {"m": tokens.masked, "s": tokens.shape}
    rows, keys = [], []
    for number, template in enumerate(_TEMPLATES):
        starts = max(len(tokens.row) - len(template) + 1, 0)
        key = np.zeros(starts, np.int64)
        for step, view in enumerate(template):
            key = key * BASE + views[view][step : starts + step]
        within_one_text = tokens.row[:starts] == tokens.row[len(template) - 1 :]
        rows.append(tokens.row[:starts][within_one_text])
        keys.append(key[within_one_text] + number * BASE**3)
    return np.concatenate(rows), np.concatenate(keys)


def is_pair(keys: Ints) -> NDArray[np.bool_]:
    """Whether each key stands for two masked tokens."""
    return np.asarray(keys // BASE**3 == _TEMPLATES.index("mm"))


def places_in(key: int) -> tuple[int, ...]:
    """The places in the vocabulary of a single token, or of a pair."""
    return (key,) if key < BASE else divmod(key % BASE**2, BASE)


def count_ngrams(tokens: Tokens, known: Ints) -> sparse.csr_array:
    """[texts, known], for sorted `known`."""
    rows, keys = ngrams(tokens)
    columns = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    found = known[columns] == keys
    ones = np.ones(found.sum(), np.float32)
    return sparse.csr_array((ones, (rows[found], columns[found])), shape=(tokens.texts, len(known)))


def measure(tokens: Tokens) -> Floats:
    """[texts, MEASURES], as logarithms."""
    words = np.maximum(tokens.count(tokens.letters > 0), 1)
    distinct = np.bincount(np.unique(tokens.row << 32 | tokens.identity) >> 32, minlength=tokens.texts)
    columns = [
        *_sentence_measures(tokens),
        np.maximum(tokens.count(tokens.letters) / words, 1),
        (tokens.count(tokens.letters >= _LONG_WORD) + 1) / words,
        np.maximum(distinct, 1) / np.maximum(tokens.count(), 1),
    ]
    return np.asarray(np.log(np.column_stack(columns)))


def _sentence_measures(tokens: Tokens) -> list[Floats]:
    ends = np.flatnonzero((tokens.stops > 0) | (np.diff(tokens.row, append=-1) != 0))
    lengths = np.diff(ends, prepend=-1).astype(np.float64)
    real = lengths >= _SHORTEST_SENTENCE
    # A text without a real sentence, such as a list of single words, counts as one of the shortest.
    bare = np.setdiff1d(np.arange(tokens.texts), tokens.row[ends[real]])
    owners = np.append(tokens.row[ends[real]], bare)
    order = np.argsort(owners, kind="stable")
    lengths = np.append(lengths[real], np.full(len(bare), _SHORTEST_SENTENCE))[order]
    counts = np.bincount(owners)
    firsts = counts.cumsum() - counts
    mean = np.add.reduceat(lengths, firsts) / counts
    return [
        mean,
        np.maximum.reduceat(lengths, firsts),
        np.minimum.reduceat(lengths, firsts),
        lengths[firsts],
        lengths[firsts + counts - 1],
        np.add.reduceat(lengths**2, firsts) / counts / mean**2,
    ]
