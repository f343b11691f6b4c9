"""Four unlike ways of counting a text, hashed with numpy.

Every feature is a short run of characters or tokens, so an edit changes only the counts around it.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

VIEWS = ("words", "characters", "style", "rates")
_HASH_BITS = 18
BUCKETS = 1 << _HASH_BITS  # for each view

_TOKEN = re.compile(r"\w+|\n+|[^\w\s]")
_SUFFIX = re.compile(r"(?:ing|ed|ly|ion|s)$")
_COMMON_WORDS = 250
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Indices = NDArray[np.intp]


class Occurrences(NamedTuple):
    """One entry for each time that a feature occurs."""

    rows: Indices  # which string
    buckets: Indices  # which feature


def framed(text: str) -> str:
    """The text between start and end marks, since how an author opens and closes is a habit too."""
    return f"\x02 {text} \x03"


def common_words(texts: Iterable[str]) -> frozenset[str]:
    """The words that the style view keeps. It masks the others, which mostly tell the topic."""
    spread = Counter(chain.from_iterable(sorted(set(_TOKEN.findall(text.lower()))) for text in texts))
    return frozenset(word for word, _ in spread.most_common(_COMMON_WORDS))


class Featuriser:
    def __init__(self, common: frozenset[str]) -> None:
        self._common = common
        self._codes = lru_cache(maxsize=100_000)(self._encode)

    def __reduce__(self) -> tuple[type, tuple[frozenset[str]]]:
        return Featuriser, (self._common,)  # a helper process starts with an empty cache

    def views(self, strings: Sequence[str]) -> list[Occurrences]:
        """The features of `strings` under each of VIEWS."""
        rows = np.arange(len(strings))
        tokens = [_TOKEN.findall(string) for string in strings]
        token_rows = np.repeat(rows, [len(found) for found in tokens])
        packed = b"".join(map(self._codes, chain.from_iterable(tokens)))
        word, masked, shape = np.frombuffer(packed, np.uint64).reshape(-1, 3).T
        characters = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), np.uint32)
        character_rows = np.repeat(rows, [len(string) for string in strings])
        is_word = word != 0
        return [
            _ngrams(word[is_word], token_rows[is_word], longest=2),
            _ngrams(characters.astype(np.uint64), character_rows, longest=4),
            _ngrams(masked, token_rows, longest=3),
            _ngrams(shape, token_rows, longest=1),
        ]

    def _encode(self, token: str) -> bytes:
        """A token's codes as a word (0 for punctuation), with its topic masked, and as a bare shape."""
        is_word, shape = token[0].isalnum(), _shape(token)
        forms = (token.lower() if is_word else "", token if token.lower() in self._common else shape, shape)
        return np.array([zlib.crc32(form.encode("utf-8", "replace")) for form in forms], np.uint64).tobytes()


def _shape(token: str) -> str:
    if token[0].isdigit():
        return "<0>"
    if token[0].isupper():
        return "<X>"
    if not token[0].isalpha():
        return token
    suffix = _SUFFIX.search(token[-3:]) if len(token) > 4 else None
    return f"<{suffix.group() if suffix else ''}>"


def _ngrams(codes: NDArray[np.uint64], rows: Indices, longest: int) -> Occurrences:
    found = list(_runs(codes, rows, longest))
    return Occurrences(
        np.concatenate([run.rows for run in found]), np.concatenate([run.buckets for run in found])
    )


def _runs(codes: NDArray[np.uint64], rows: Indices, longest: int) -> Iterator[Occurrences]:
    hashes = np.ones(len(codes) + 1, np.uint64)
    for extra in range(longest):
        hashes = (hashes[:-1] + codes[extra:]) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
        starts = rows[: len(hashes)]
        within_one_string = starts == rows[extra:]
        buckets = (hashes[within_one_string] >> np.uint64(64 - _HASH_BITS)).astype(np.intp)
        yield Occurrences(starts[within_one_string], buckets)
