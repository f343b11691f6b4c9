"""A text as words and marks, with the words that tell its subject masked to their shape.

A saved reference depends on every rule here. Raise its format version with any change.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from string import punctuation

import numpy as np
from numpy.typing import NDArray

from fpguard.models.cleaning import LOOK_ALIKES, ZERO_WIDTH, cleaned
from fpguard.models.encoding import well_formed
from fpguard.models.faithfulness.guard.lexicon import FILLER, REPORTING

Ints = NDArray[np.int64]

FUNCTION_WORDS = sorted({form for word in FILLER | REPORTING for form in (word, word.title())})
_ENDINGS = ("ing", "ed", "ly", "ion", "s")
SHAPES = ("<symbol>", "<number>", "<Name>", "<word>", *(f"<{ending}>" for ending in _ENDINGS))
MARKS = ("\n", "\n\n", *punctuation, *"–—…•£€、。，；：")

# Chinese and Japanese have no spaces, so there each character stands for a word.
_TOKEN = re.compile(r"[^\W\d_\u3040-\u9fff]+|\d+|\n\n?|\S")
_BLANK_LINES = re.compile(r"\n\s*\n")
# A mail program or an editor may wrap lines. Then only blank lines and list items are the author's breaks.
_WRAPPED = re.compile(r"[a-z,] ?\r?\n[a-z]")
_WRAP = re.compile(r"(?<!\n)\n(?!\n| *(?:[-*•#]+|\d+\.) )")
_DISGUISES = re.compile(f"[{ZERO_WIDTH}{''.join(LOOK_ALIKES.values())}]")
# An editor on the way, or a document that is quoted, can change these. They must never accuse a model.
_STRAIGHT = {**dict.fromkeys("‘’‚′", "'"), **dict.fromkeys("“”„″«»", '"'), **dict.fromkeys("‐‑", "-")}
_STOPS = frozenset([".", "!", "?", "。", "\n", "\n\n"])


@dataclass(frozen=True)
class Tokens:
    """The tokens of many texts, text after text."""

    texts: int
    row: Ints
    masked: Ints  # its place in the vocabulary, or else its shape's
    shape: Ints
    letters: Ints  # 0 for anything but a word
    stops: Ints  # 1 where it ends a sentence
    identity: Ints  # a hash, whatever its case
    is_content: Ints

    def count(self, values: Ints | NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
        return np.bincount(self.row, values, minlength=self.texts).astype(np.float64)


def undisguised(text: str) -> str:
    """Without invisible characters and look-alike letters, which could hide a habit or fake a subject."""
    return cleaned(well_formed(text.strip()))


def is_disguised(text: str) -> bool:
    found = len(_DISGUISES.findall(text))
    return found > 0 and found > len(_DISGUISES.findall(undisguised(text)))


def split(text: str) -> list[str]:
    text = _BLANK_LINES.sub("\n\n", undisguised(text))
    return _TOKEN.findall(_WRAP.sub(" ", text) if "\n" in text and _WRAPPED.search(text) else text)


class Vocabulary:
    """The tokens that stay as they are: shapes, marks, `function_words` and then `common_words`."""

    def __init__(self, function_words: Sequence[str], common_words: Sequence[str]) -> None:
        self.function_words, self.common_words = function_words, common_words
        self.names = [*SHAPES, *MARKS, *function_words, *common_words]
        self._places = {name: place for place, name in enumerate(self.names)}
        self._functional = {word.lower() for word in function_words}
        self._packed = lru_cache(maxsize=200_000)(self._pack)

    def read(self, texts: Sequence[Sequence[str]]) -> Tokens:
        """`texts` have been through `split`."""
        packed = b"".join(map(self._packed, chain.from_iterable(texts)))
        row = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
        return Tokens(len(texts), row, *np.frombuffer(packed, np.int64).reshape(-1, 6).T)

    def _pack(self, token: str) -> bytes:
        token = _STRAIGHT.get(token, token)
        is_word, lower = token.isalpha(), token.lower()
        shape = self._places[token if token in MARKS else _shape(token)]
        is_content = is_word and lower not in self._functional and (len(token) > 2 or not token.isascii())
        identity = zlib.crc32(lower.encode())
        fields = self._places.get(token, shape), shape, len(token) * is_word, token in _STOPS
        return np.array([*fields, identity, is_content], np.int64).tobytes()


def _shape(token: str) -> str:
    if not token.isalpha():
        return "<number>" if token.isdigit() else "<symbol>"
    if token[0].isupper():
        return "<Name>"
    return next((f"<{ending}>" for ending in _ENDINGS if token.endswith(ending)), "<word>")
