"""Rows from JSON and JSONL."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fpguard.base.decoding import decode, read_lines
from fpguard.base.errors import InputError
from fpguard.corpus.columns import Layout, Row

_LOOK_AHEAD = 30  # rows whose keys make the first header
_PARSER = json.JSONDecoder(strict=False)  # takes a raw tab inside a string


def jsonl_rows(path: Path, layout: Layout) -> Iterator[Row]:
    with path.open("rb") as file:
        is_array = file.read(64).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"[")
    return json_rows(path, layout) if is_array else _from_objects(_line_objects(path), layout)


def _line_objects(path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(read_lines(path), 1):
        # Files that were joined have a byte-order mark in the middle.
        if line := line.lstrip("\ufeff").strip():
            where = f"{path}, line {number}"
            try:
                yield where, _PARSER.decode(line)
            except (ValueError, RecursionError) as error:
                problem = getattr(error, "msg", error)
                raise InputError(f"{where} is not a whole JSON object ({problem}).") from None


def json_rows(path: Path, layout: Layout) -> Iterator[Row]:
    try:
        value = _PARSER.decode(decode(path.read_bytes(), path).rstrip() or "[]")
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":
            return _from_objects(_line_objects(path), layout)
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    rows = value if isinstance(value, list) else _rows_inside(value, path)
    return _from_objects(((f"{path}, item {n}", row) for n, row in enumerate(rows, 1)), layout)


def _rows_inside(value: Any, path: Path) -> list[Any]:
    """The rows of `{"data": [rows]}`, of pandas' `{column: {index: value}}`, or of one bare row."""
    if not isinstance(value, dict):
        return [value]
    lists = [part for part in value.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) > 1:
        raise InputError(f"{path} holds several lists of rows. Save the one that is meant by itself.")
    if lists:
        return lists[0]
    if value and all(isinstance(part, dict | list) for part in value.values()):
        columns = {
            name: part if isinstance(part, dict) else dict(enumerate(part)) for name, part in value.items()
        }
        indices = dict.fromkeys(chain.from_iterable(columns.values()))
        return [{name: column.get(index) for name, column in columns.items()} for index in indices]
    return [value]


def _from_objects(objects: Iterable[tuple[str, Any]], layout: Layout) -> Iterator[Row]:
    """Writers leave out null keys, so the header is every key seen so far."""
    header: dict[str, None] = {}
    keys: dict[str, str] = {}
    # Where only texts are wanted, {} is a null text, whose prediction keeps the later ones in their rows.
    kept = list(layout.required) == ["text"] and not layout.optional
    objects = ((where, _object(where, row)) for where, row in objects if kept or row != {})
    first = list(islice(objects, _LOOK_AHEAD))
    for where, row in chain(first, objects):
        if not header or not row.keys() <= header.keys():
            header |= dict.fromkeys(chain(*(early for _, early in first), row))
            names = list(header)
            keys = {field: names[i] for field, i in layout.locate(names, where).items()}
        yield where, {field: row.get(key) for field, key in keys.items()}


def _object(where: str, row: Any) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise InputError(f'{where} is not an object. Write each row as {{"text": "...", ...}}.')
    return row
