"""Texts to token ids, as a `Reading` prescribes. Training and scoring share it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from fpguard.base.errors import ModelError
from fpguard.models.cleaning import is_plain
from fpguard.models.manifest import Reading

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# A word starts with a letter and runs to the next space. Scripts without spaces count each character.
_WORD = r"[\W\d_]*+(?:[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]\S*+)"


Ids = list[int] | NDArray[np.integer]


def long_enough(text: str, min_words: int) -> bool:
    return re.match(f"(?:{_WORD}){{{min_words}}}", text) is not None


def well_formed(text: str) -> str:
    """Native code takes only UTF-8, which has no lone surrogates."""
    return _LONE_SURROGATE.sub("\ufffd", text)


def padded(windows: Sequence[Ids], pad_id: int, min_width: int = 0) -> NDArray[np.int64]:
    batch = np.full((len(windows), max(min_width, *map(len, windows))), pad_id, dtype=np.int64)
    for row, window in zip(batch, windows, strict=True):
        row[: len(window)] = window
    return batch


@dataclass(slots=True)
class Encoded:
    windows: list[Ids]  # one, unless a long text is read in windows; special tokens included
    too_short: bool
    unread: float = 0.0  # the share of tokens cut off


class TextEncoder:
    def __init__(self, tokenizer_json: str, reading: Reading) -> None:
        try:
            self._tokenizer = tokenizer = Tokenizer.from_str(tokenizer_json)
        except Exception as error:  # tokenizers raises nothing narrower
            raise ModelError(f"The tokenizer is not a valid tokenizer.json: {error}.") from None
        self._reading = reading
        own_limit = tokenizer.truncation or {}
        self.max_tokens: int | None = reading.max_tokens or own_limit.get("max_length")
        self._cut_from = own_limit.get("direction", "right")
        self.pad_id: int = (tokenizer.padding or {}).get("pad_id", 0)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = reading.special_tokens_as_text
        self._id_of_character = _character_table(tokenizer) if reading.by_character else None

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        if self._id_of_character is not None:
            return [self._by_character(text, self._id_of_character) for text in texts]
        texts = [well_formed(text) for text in texts]
        encodings = self._tokenizer.encode_batch_fast(texts)
        return [
            Encoded([encoding.ids], self._is_too_short(text))
            if self.max_tokens is None or len(encoding) <= self.max_tokens
            else self._encode_long(text, self.max_tokens)
            for text, encoding in zip(texts, encodings, strict=True)
        ]

    def _is_too_short(self, text: str) -> bool:
        if self._reading.cleaned and not is_plain(text):  # some invisible characters are letters
            text = self._tokenizer.normalizer.normalize_str(text)
        return not long_enough(text, self._reading.min_words)

    def _by_character(self, text: str, id_of_character: NDArray[np.integer]) -> Encoded:
        # Cleaning costs more than all the rest together, and most texts need at most a trim.
        trimmed = text.strip(" \t\n")
        text = trimmed if is_plain(trimmed) else self._tokenizer.normalizer.normalize_str(well_formed(text))
        ids = id_of_character.take(np.frombuffer(text.encode("utf-32-le"), "<u4"), mode="clip")
        return Encoded([ids], not long_enough(text, self._reading.min_words))

    def _encode_long(self, text: str, max_tokens: int) -> Encoded:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        length, too_short = len(encoding), self._is_too_short(text)
        room = max_tokens - self._tokenizer.num_special_tokens_to_add(False)
        if self._reading.long_texts == "truncate":
            encoding.truncate(room, direction=self._cut_from)
            return Encoded([self._tokenizer.post_process(encoding).ids], too_short, 1 - room / length)
        # Windows of equal size, so that the tail weighs as much as the opening.
        encoding.truncate(math.ceil(length / math.ceil(length / room)))
        first = self._tokenizer.post_process(encoding)
        return Encoded([first.ids, *(window.ids for window in first.overflowing)], too_short)


def _character_table(tokenizer: Tokenizer) -> NDArray[np.integer]:
    """A character tokenizer's vocabulary as an array by code point, which is far faster to apply."""
    ids = {ord(token): number for token, number in tokenizer.get_vocab().items() if len(token) == 1}
    table = np.full(max(ids) + 2, tokenizer.token_to_id(tokenizer.model.unk_token), dtype=np.int64)
    table[list(ids)] = list(ids.values())
    return table.astype(np.min_scalar_type(table.max()))  # training holds every text's ids at once
