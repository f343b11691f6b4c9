"""Undo what a reader cannot see: invisible characters, odd spaces and look-alike letters.

The rules are a tokenizer normaliser, so they travel in `tokenizer.json` and apply without fpguard too.
"""

import re
from functools import cache

from tokenizers import Regex, Tokenizer, normalizers

# Each Latin letter, with the Cyrillic and Greek letters that are drawn the same.
LOOK_ALIKES = {
    "a": "а", "c": "сϲ", "d": "ԁ", "e": "е", "h": "һ", "i": "і", "j": "јϳ", "l": "ӏ", "o": "оο", "p": "р",
    "q": "ԛ", "s": "ѕ", "w": "ԝ", "x": "х", "y": "у",
    "A": "АΑ", "B": "ВΒ", "C": "СϹ", "E": "ЕΕ", "H": "НΗ", "I": "ІΙӀ", "J": "Ј", "K": "КΚ", "M": "МΜ",
    "N": "Ν", "O": "ОΟ", "P": "РΡ", "S": "Ѕ", "T": "ТΤ", "X": "ХΧ", "Y": "ҮΥ", "Z": "Ζ",
}  # fmt: skip
ZERO_WIDTH = "\u200b\u200c\u200d\u2060\ufeff"

_ALIKE = "".join(LOOK_ALIKES.values())
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\x{0}-\x{8}\x{e}-\x{1f}\x{7f}-\x{9f}]+"
_PLAIN = re.compile("[\t\n -~¡-¬®-ž‐-‧€]*")
# A look-alike is a disguise if its word holds a Latin letter, or if the nearest unmistakable letter on each
# side (where there is one) is Latin. Next to real Cyrillic or Greek it is real, and stays.
_IF_DISGUISED = (
    rf"(?:(?<=\p{{Latin}}[{_ALIKE}]{{1,30}})|(?=[{_ALIKE}]{{0,30}}\p{{Latin}})"
    rf"|(?<=(?:\A|\p{{Latin}})[\P{{L}}{_ALIKE}]{{1,60}})(?=[\P{{L}}{_ALIKE}]{{0,60}}(?:\p{{Latin}}|\z)))"
)


def add_cleaning(tokenizer: Tokenizer) -> None:
    """Make `tokenizer` clean each text before its own normaliser sees it."""
    own = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
    tokenizer.normalizer = normalizers.Sequence([*_rules(), *own])


def cleaned(text: str) -> str:
    """`text` as such a tokenizer would see it. It must hold no lone surrogate."""
    return text if is_plain(text) else str(_cleaner().normalize_str(text))


def is_plain(text: str) -> bool:
    """Whether cleaning is sure to leave `text` as it is. Far cheaper than cleaning it."""
    return _PLAIN.fullmatch(text) is not None and not (text[:1].isspace() or text[-1:].isspace())


@cache
def _cleaner() -> normalizers.Normalizer:
    return normalizers.Sequence(_rules())


def _rules() -> list[normalizers.Normalizer]:
    replacements = [
        (_INVISIBLE, ""),
        (r"\r\n?|[\x{b}\x{c}\p{Zl}\p{Zp}]", "\n"),
        (r"[\p{Zs}&&[^ ]]", " "),
        *((f"[{fakes}]{_IF_DISGUISED}", latin) for latin, fakes in LOOK_ALIKES.items()),
    ]
    rules = [normalizers.Replace(Regex(pattern), content) for pattern, content in replacements]
    return [*rules, normalizers.NFC(), normalizers.Strip()]
