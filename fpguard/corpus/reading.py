"""Texts, documents and rewrites from users' files."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fpguard.base.errors import InputError
from fpguard.base.files import StrPath
from fpguard.corpus.cells import as_text, few_labels, one_spelling
from fpguard.corpus.columns import DOCUMENT_NAMES, REWRITE_NAMES, TEXT_NAMES, Columns, Layout
from fpguard.corpus.records import Document, Rewrite, Text
from fpguard.corpus.rows import document_from, has_own_id, is_made_up, load_rows, rewrite_from, text_from
from fpguard.corpus.tables import read_rows

__all__ = [
    "Columns",
    "TextSource",
    "attach_documents",
    "has_own_id",
    "read_documents",
    "read_rewrites",
    "read_texts",
    "stream_texts",
]

TextSource = StrPath | Sequence[StrPath] | Sequence[Text]


def read_texts(source: TextSource, columns: Columns | None = None) -> list[Text]:
    """Every row of the files, in order. Empty texts stay, for `quality.usable` to drop and count."""
    layout = Layout(TEXT_NAMES, ("text", "author"), ("doc_id", "domain", "document"), columns or Columns())
    texts: list[Text] = []
    origins: list[StrPath | None] = []
    for item in [source] if isinstance(source, str | os.PathLike) else source:
        if isinstance(item, Text):
            texts.append(item)
            origins.append(None)
        else:
            rows = load_rows(item, layout)
            texts += [text_from(row, where) for where, row in rows]
            origins += [item] * len(rows)
    authors = few_labels((text.author for text in texts), "author")
    domains = few_labels((text.domain for text in texts), "domain")
    if any(old != new for old, new in (*authors.items(), *domains.items())):
        texts = [replace(t, author=authors[t.author], domain=t.domain and domains[t.domain]) for t in texts]
    return _tell_domains_apart(texts, origins)


def stream_texts(path: StrPath, columns: Columns | None = None) -> Iterator[str]:
    """The text of each row, even an empty one. JSONL, Parquet and folders are never held whole."""
    for where, row in read_rows(Path(path), Layout(TEXT_NAMES, ("text",), (), columns or Columns())):
        yield as_text(row["text"], "text", where)


def read_documents(path: StrPath) -> list[Document]:
    documents: dict[str, Document] = {}
    for where, row in load_rows(path, Layout(DOCUMENT_NAMES, ("document",), ("doc_id", "group"))):
        new = document_from(row, where)
        if documents.setdefault(new.doc_id, new).document != new.document:
            raise InputError(f"{where}: the id {new.doc_id} already belongs to another document. Rename one.")
    return list(documents.values())


def read_rewrites(path: StrPath) -> list[Rewrite]:
    """A blank target means untargeted, and a blank text failed."""
    optional = ("doc_id", "target", "attack", "original", "failure", "details")
    rows = load_rows(path, Layout(REWRITE_NAMES, ("text", "source"), optional))
    rewrites = [rewrite_from(row, where) for where, row in rows]
    labels = few_labels((label for r in rewrites for label in (r.source, r.target)), "author")
    attacks = one_spelling((r.attack for r in rewrites), "attack")
    return [
        replace(r, source=labels[r.source], target=r.target and labels[r.target], attack=attacks[r.attack])
        for r in rewrites
    ]


def attach_documents(texts: Sequence[Text], documents: Sequence[Document]) -> list[Text]:
    """Give each text the document with its id, where there is one."""
    by_id = {document.doc_id: document.document for document in documents}
    if texts and not any(text.doc_id in by_id for text in texts):
        raise InputError(f"No document has the id of any text, such as {texts[0].doc_id}. Check `doc_id`.")
    if lacking := {text.doc_id for text in texts if text.doc_id not in by_id and not text.document}:
        logging.getLogger(__name__).warning(
            "No document was given for %d of the texts' ids, such as %s.", len(lacking), min(lacking)
        )
    return [replace(text, document=by_id.get(text.doc_id, text.document)) for text in texts]


def _tell_domains_apart(texts: list[Text], origins: list[StrPath | None]) -> list[Text]:
    """An id that two files, or one author, use in two domains names two documents: `news/7` and `wiki/7`.

    Otherwise a mistyped domain in one row would tear its document apart.
    """
    if len({text.domain for text in texts}) < 2:
        return texts
    uses = defaultdict(list)
    for text, origin in zip(texts, origins, strict=True):
        if text.domain is not None and not is_made_up(text.doc_id):
            uses[text.doc_id].append((text.domain, text.author, origin))

    def clash(rows: list[tuple[str, str, StrPath | None]]) -> bool:
        domains, authors, files = map(set, zip(*rows, strict=True))
        return len(domains) > 1 and (len(files) > 1 or len({row[:2] for row in rows}) > len(authors))

    clashing = {doc_id for doc_id, rows in uses.items() if clash(rows)}
    return [
        replace(t, doc_id=f"{t.domain}/{t.doc_id}") if t.domain and t.doc_id in clashing else t for t in texts
    ]
