"""Styled text. Every string passes through `plain`, so that none is ever read as markup or as escapes."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from textual.content import Content

from fpguard.base.printable import printable

Part = Content | str
_GAP = 2
_NARROWEST = 6


def plain(text: object, style: str = "") -> Content:
    if isinstance(text, Content):
        return text.stylize_before(style) if style else text
    return Content.styled(printable(str(text).replace("\r\n", "\n")).replace("\t", "    "), style)


def soft(text: object) -> Content:
    return plain(text, "$soft")


def line(*parts: Part, between: str = "") -> Content:
    return plain(between).join(map(plain, parts))


def lines(parts: Iterable[Part]) -> Content:
    return Content("\n").join(map(plain, parts))


def fitted(text: Part, width: int) -> Content:
    """One line of exactly `width` cells."""
    one_line = Content(" ").join(plain(text).split("\n"))
    return one_line.truncate(max(width, 1), ellipsis=True, pad=True)


def shortened(name: str, width: int) -> Content:
    """A name of at most `width` cells. It loses its middle, since models of one family differ at the end."""
    text = plain(" ".join(name.split()))
    if text.cell_length > width:
        text = line(text[: width // 4], "…", text[width // 4 + 1 - width :])
    return text.truncate(width)


def centred(text: Part, width: int) -> Content:
    return fitted(plain(text).pad_left(max(width - plain(text).cell_length, 0) // 2), width)


def marked(mark: Content, text: Part, width: int) -> Content:
    """A list item whose later lines hang under its first."""
    indent = mark.cell_length + 1
    first, *rest = plain(text).wrap(max(width - indent, _NARROWEST)) or [Content()]
    return lines([line(mark, " ", first), *(later.pad_left(indent) for later in rest)])


def table(header: Sequence[Part] | None, rows: Sequence[Sequence[Part]], width: int) -> Content:
    """Columns as wide as their cells. If they do not fit, the widest wrap, so that nothing is cut off."""
    cells = [list(map(plain, row)) for row in ([[soft(name) for name in header]] if header else []) + [*rows]]
    widths = [max(cell.cell_length for cell in column) for column in zip(*cells, strict=True)]
    room = max(width - _GAP * (len(widths) - 1), _NARROWEST * len(widths))
    while sum(widths) > room:
        widest = widths.index(max(widths))
        widths[widest] = min(widths[widest] - 1, room)
    return lines(beside(row, widths) for row in cells)


def beside(parts: Sequence[Part], widths: Sequence[int]) -> Content:
    """Each part in a column of its own, wrapped to that column's width."""
    columns = [
        [cell] if cell.cell_length <= width and "\n" not in cell.plain else cell.wrap(max(width, 1))
        for cell, width in zip(map(plain, parts), widths, strict=True)
    ]
    return lines(
        line(*map(_padded, row, widths, strict=True), between=" " * _GAP)
        for row in zip_longest(*columns, fillvalue=Content())
    )


def _padded(text: Content, width: int) -> Content:
    return text.truncate(width, pad=True)
