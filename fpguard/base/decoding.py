"""Bytes to text."""

import io
from collections.abc import Iterator
from pathlib import Path

from fpguard.base.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # almost any bytes pass as the last
_BLOCK_BYTES = 1 << 22


def decode(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # Odd characters are data here, so how messy a decoding looks must neither rule it out nor rank it.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
    if best.encoding == "cp1252":
        _refuse_damaged_utf8(data, path)
    return str(best)


def _refuse_damaged_utf8(data: bytes, path: Path) -> None:
    """One stray byte would otherwise turn every curly quote in a UTF-8 file into three other characters."""
    text = data.decode("utf-8", "replace")
    stray = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) > 2 * stray:
        at = text.index("\ufffd")
        raise InputError(
            f"{path} is UTF-8 with some bytes that are not, first after {text[max(0, at - 40) : at]!r}. "
            "It was cut short, or joined from files in two encodings. Mend that, and save it as UTF-8."
        )


def read_lines(path: Path) -> Iterator[str]:
    """Decoded a block at a time. Only CR and LF end a line: U+2028 may stand inside a JSON string."""
    with path.open("rb") as file:
        wide = file.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff")  # UTF-16 cannot be cut at a newline byte
        while block := file.read() if wide else file.read(_BLOCK_BYTES) + file.readline():
            yield from io.StringIO(decode(block, path), newline=None)
