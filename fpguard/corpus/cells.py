"""A table's cells as texts and names, the same whichever program saved them."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from fpguard.base.errors import InputError

MAX_TEXT_CHARACTERS = 2_000_000
MAX_NAME_CHARACTERS = 2_000
MAX_LABELS = 1_000

# How R, pandas, spreadsheets and databases spell a missing value. "None" may well be a label.
_NULLS = {"null", "nan", "na", "n/a", "#n/a", "<na>", "\\n"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"-?\d+\.0+")


def as_text(value: Any, field: str, where: str) -> str:
    """The cell as written, but for line ends and halves of surrogate pairs, which no tokenizer takes."""
    if not isinstance(value, str):
        return _spell(value, field, where)
    if len(value) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"{where}: the {field} has {len(value):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
            "Split or shorten it."
        )
    if "\r" in value:
        value = value.replace("\r\n", "\n").replace("\r", "\n")
    return value if value.isascii() else _SURROGATE.sub("\ufffd", value)


def optional_text(value: Any, field: str, where: str) -> str | None:
    text = as_text(value, field, where)
    return None if text.strip().casefold() in ("", *_NULLS) else text


def _spell(value: Any, field: str, where: str) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | dict | bytes):
        raise InputError(f"{where}: the {field} is a {type(value).__name__}, not text. Give one plain value.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_name(value: Any, field: str, where: str) -> str | None:
    """An id or label, or None for a blank. Spreadsheets and data frames turn 1 into 1.0."""
    name = unicodedata.normalize("NFC", as_text(value, field, where)).strip()
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(f"{where}: the {field} has {len(name):,} characters. Is that the right column?")
    return (name.partition(".")[0] if _WHOLE_NUMBER.fullmatch(name) else name) or None


def optional_name(value: Any, field: str, where: str) -> str | None:
    name = as_name(value, field, where)
    return None if name is None or name.casefold() in _NULLS else name


def required_name(value: Any, field: str, where: str) -> str:
    name = optional_name(value, field, where)
    if name is None:
        raise missing(field, where)
    return name


def missing(field: str, where: str) -> InputError:
    return InputError(f"{where} has no {field}. Fill it in, or delete the row.")


def label_key(label: str) -> str:
    """Labels with the same key name the same author."""
    return " ".join(label.casefold().split())


def one_spelling(labels: Iterable[str | None], kind: str) -> dict[str, str]:
    """Map each label to the commonest of its spellings that differ only in case."""
    counts = Counter(label for label in labels if label is not None)
    chosen: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (counts[label], label), reverse=True):
        if chosen.setdefault(label_key(label), label) != label:
            logging.getLogger(__name__).warning(
                "Reading the %s %r as %r.", kind, label, chosen[label_key(label)]
            )
    return {label: chosen[label_key(label)] for label in counts}


def few_labels(labels: Iterable[str | None], kind: str) -> dict[str, str]:
    """`one_spelling`, for a column that must not have a new value in every row."""
    spelling = one_spelling(labels, kind)
    if (count := len(set(spelling.values()))) > MAX_LABELS:
        raise InputError(
            f"There are {count:,} different {kind}s, and the limit is {MAX_LABELS:,}. "
            "Is that the right column?"
        )
    return spelling
