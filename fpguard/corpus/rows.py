"""One row of a table as a record, with an id whether or not the table gave one."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fpguard.base.errors import InputError
from fpguard.base.files import StrPath, encode
from fpguard.corpus.cells import as_text, missing, optional_name, optional_text, required_name
from fpguard.corpus.columns import Layout, Row
from fpguard.corpus.records import Document, Rewrite, Text
from fpguard.corpus.tables import read_rows

MAX_ROWS = 2_000_000  # of a table held in memory; `stream_texts` has no limit

_ROW_ID, _DOCUMENT_ID = "row~", "doc~"
_NO_FAILURE = {"none", "false", "0", "0.0", "no"}


def load_rows(path: StrPath, layout: Layout) -> list[Row]:
    """All rows have a `doc_id` or none does: a gap, as merged cells leave, would tear a document apart."""
    rows = []
    for where, row in read_rows(Path(path), layout):
        row["doc_id"] = optional_name(row.get("doc_id"), "doc_id", where)
        rows.append((where, row))
        if len(rows) > MAX_ROWS:
            raise InputError(f"{path} has over {MAX_ROWS:,} rows, which is the limit. Use a sample of it.")
    if 0 < len(gaps := [where for where, row in rows if row["doc_id"] is None]) < len(rows):
        raise missing("doc_id", gaps[0])
    return rows


def has_own_id(doc_id: str) -> bool:
    """False for the id of a row that gave no clue to its document."""
    return not doc_id.startswith(_ROW_ID)


def is_made_up(doc_id: str) -> bool:
    """Whether the id is a hash of the row's text or document."""
    return doc_id.startswith((_ROW_ID, _DOCUMENT_ID))


def text_from(row: Mapping[str, Any], where: str) -> Text:
    author = required_name(row["author"], "author", where)
    text = as_text(row["text"], "text", where)
    document = optional_text(row.get("document"), "document", where)
    doc_id = row.get("doc_id") or (_id(_DOCUMENT_ID, document) if document else _id(_ROW_ID, text))
    return Text(doc_id, author, text, optional_name(row.get("domain"), "domain", where), document)


def document_from(row: Mapping[str, Any], where: str) -> Document:
    content = optional_text(row["document"], "document", where)
    if content is None:
        raise InputError(f"{where} has an empty document. Fill it in, or delete the row.")
    group = optional_name(row.get("group"), "group", where)
    return Document(row["doc_id"] or _id(_DOCUMENT_ID, content), content, group)


def rewrite_from(row: Mapping[str, Any], where: str) -> Rewrite:
    text, failure = (optional_text(row.get(field), field, where) for field in ("text", "failure"))
    original = as_text(row.get("original"), "original", where)  # may be a placeholder, such as N/A
    if row["doc_id"] is None and not original.strip():
        raise InputError(f"{where} has neither `doc_id` nor `original`, to say which text it rewrites.")
    target = optional_name(row.get("target"), "target", where)
    return Rewrite(
        doc_id=row["doc_id"] or _id(_ROW_ID, original),
        source=required_name(row["source"], "source", where),
        target=None if target is None or target.casefold() == "none" else target,
        attack=optional_name(row.get("attack"), "attack", where) or "outside",
        text=None if text is None or text.casefold() == "none" else text,
        original=original if original.strip() else None,
        failure=None if failure is None or failure.strip().casefold() in _NO_FAILURE else failure,
        details=_details(row.get("details")),
    )


def _id(prefix: str, content: str) -> str:
    """Made from content alone, so it is the same in every file and format."""
    return prefix + hashlib.sha256(encode(content)).hexdigest()[:16]


def _details(value: Any) -> dict[str, Any]:
    """A flat table holds details as JSON text. Anything else under that name is kept as a note."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except ValueError:
            return {"note": value}
    return value if isinstance(value, dict) else {"note": str(value)} if value else {}
