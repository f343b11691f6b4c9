"""Texts of unknown authorship, in the batches that a column of the user's choice makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fpguard.base.errors import InputError
from fpguard.base.files import StrPath
from fpguard.corpus.cells import as_name, missing, one_spelling
from fpguard.corpus.columns import TEXT_NAMES, Columns, Layout, called
from fpguard.corpus.records import Text
from fpguard.corpus.rows import load_rows, text_from

UNKNOWN = "unknown"  # stands for the author

Batches = dict[str | None, list[int]]  # the rows of each, in order of first appearance


@dataclass(frozen=True)
class _BatchLayout(Layout):
    """The batch column may also be one that holds another field, such as `doc_id`."""

    by: str = ""

    def _candidates(self, name: str, header: Sequence[str]) -> list[int]:
        return called(self.by, header) if name == _field(self.by) else super()._candidates(name, header)

    def _fix(self, name: str) -> str:
        return "Name one of its columns with --by." if name == _field(self.by) else super()._fix(name)


def _field(by: str) -> str:
    """The batch column's key in a row, which messages quote."""
    return f"--by {by}"


def read_batches(
    path: StrPath, by: str | None = None, columns: Columns | None = None
) -> tuple[list[Text], Batches]:
    """Every row's text, whatever author it names. Without `by`, all are in the one batch None."""
    names = {name: TEXT_NAMES[name] for name in ("text", "doc_id", "document")}
    layout = Layout(names, ("text",), ("doc_id", "document"), columns or Columns())
    if by is not None:
        field = _field(by)
        layout = _BatchLayout({**names, field: ()}, ("text", field), layout.optional, layout.chosen, by)
    rows = load_rows(path, layout)
    texts = [text_from({**row, "author": UNKNOWN}, where) for where, row in rows]
    if by is None:
        return texts, {None: list(range(len(texts)))}
    given = [_batch_of(row, by, where) for where, row in rows]
    spelling = one_spelling(given, "batch")
    batches: Batches = {}
    for number, name in enumerate(given):
        batches.setdefault(spelling[name], []).append(number)
    return texts, batches


def _batch_of(row: Mapping[str, Any], by: str, where: str) -> str:
    if _field(by) not in row and not row.get(by):  # a folder has only `author` and `doc_id`, from its paths
        raise InputError(f"{where} has no `{by}`. To make a batch of each subfolder, give --by author.")
    # "NA" names a batch as well as any word does: it may be a region.
    name = as_name(row.get(_field(by), row.get(by)), f"`{by}`", where)
    if name is None:
        raise missing(f"`{by}`", where)
    return name


def unattributed(texts: Sequence[str | Text]) -> list[Text]:
    """Bare strings become texts as if they were the rows of a table with only a `text` column."""
    return [
        text if isinstance(text, Text) else text_from({"text": text, "author": UNKNOWN}, f"Text {number}")
        for number, text in enumerate(texts, 1)
    ]
