"""Rows from the file formats that people keep tables in."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fpguard.base.decoding import decode
from fpguard.base.errors import InputError
from fpguard.corpus.columns import Layout, Row, plain
from fpguard.corpus.json_tables import json_rows, jsonl_rows

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook


_HEADER_ROWS = 30  # how far down a header may stand
_RECURRING = 3  # different rows with one value in a column
_NO_DELIMITER = "\x1f"  # a table of one column has none, so its commas and semicolons are text
_DELIMITERS = (_NO_DELIMITER, ",", ";", "\t", "|")


def read_rows(path: Path, layout: Layout) -> Iterator[Row]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    reader = _text_folder if path.is_dir() else _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"Cannot tell the format of {path} from its name. Use one of {', '.join(_READERS)}, "
            "or a folder of .txt files."
        )
    rows = reader(path, layout)
    first = next(rows, None)
    if first is None:
        raise InputError(f"{path} has no rows.")
    return chain([first], rows)


def _delimited(path: Path, layout: Layout) -> Iterator[Row]:
    content = decode(path.read_bytes(), path)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(content), 2**31 - 1)))

    def top(delimiter: str) -> list[list[str]]:
        start = io.StringIO(content[:100_000], newline=None)
        return list(islice(csv.reader(start, delimiter=delimiter), _HEADER_ROWS))

    delimiter = max(_DELIMITERS, key=lambda candidate: _find_header(top(candidate), layout)[0])
    rows = top(delimiter)
    at = _find_header(rows, layout)[1]
    spaced = all(len(row) > 1 and row[1][:1] == " " and row[0][:1] != " " for row in rows[at : at + 2])

    def cells() -> Iterator[list[str]]:
        source = io.StringIO(content, newline=None)
        reader = csv.reader(source, delimiter=delimiter, skipinitialspace=spaced, strict=True)
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                yield row
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line + 1} has a quotation mark out of place ({error}). Put quotes around "
                "the whole cell and double those inside it, or save the table as JSONL."
            ) from None

    return _from_cells(cells(), layout, str(path))


def _find_header(rows: Sequence[Sequence[Any]], layout: Layout) -> tuple[tuple[int, ...], int]:
    """The best header's merit and position. The row that names most fields wins, then the fullest."""
    cells = [tuple(map(str, row)) for row in rows]
    # A word that fills a column, as `summary` may under `task`, is a value and not a name.
    uses = Counter(placed for row in set(cells) for placed in enumerate(row))
    merits: list[tuple[int, ...]] = []
    for row in cells:
        known = layout.recognises([cell for at, cell in enumerate(row) if uses[at, cell] < _RECURRING])
        # Empty cells count only at the start, where an index has no name. A title's gaps do not.
        filled = len(row) - list(dropwhile("".__eq__, row)).count("") if any(row) else 0
        # Failing that, the first row is quoted in the message, split at its likeliest delimiter.
        merits.append((known, filled, len(row)) if known or not merits else (0,))
    best = max(merits, default=(0,))
    return best, merits.index(best) if merits else 0


def _from_cells(rows: Iterator[Sequence[Any]], layout: Layout, origin: str) -> Iterator[Row]:
    top = list(islice(rows, _HEADER_ROWS))
    if not any(top):
        return
    at = _find_header(top, layout)[1]
    header = [str(cell) for cell in top[at]]
    positions = layout.locate(header, origin)
    for number, row in enumerate(chain(top[at + 1 :], rows), at + 2):
        blank = not any(str(cell).strip() for cell in row)
        # In a table of one column, an empty cell is a text, and so is one that equals the header.
        if not row or (len(header) > 1 and (blank or _repeats(header, row))):
            continue
        where = f"{origin}, row {number}"
        if any(str(cell).strip() for cell in row[len(header) :]):
            raise InputError(f"{where} has more cells than the header. Put quotes around each text.")
        yield where, {field: row[i] if i < len(row) else None for field, i in positions.items()}


def _repeats(header: Sequence[str], row: Sequence[Any]) -> bool:
    """The header recurs in files that were joined, perhaps behind a byte-order mark."""
    return row[1:] == header[1:] and plain(row[0]) == plain(header[0])


def _workbook(path: Path, layout: Layout) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: _sheet_cells(book, name) for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from None
    known = {name: _find_header(rows[:_HEADER_ROWS], layout)[0][0] for name, rows in sheets.items()}
    best = [name for name in sheets if known[name] == max(known.values())]
    if len(best) > 1 and known[best[0]]:
        raise InputError(
            f"{path} has a table on several sheets ({', '.join(best)}). Save each sheet as a file of its own."
        )
    return _from_cells(iter(sheets[best[0]]), layout, f"{path}, sheet {best[0]}")


def _sheet_cells(book: "CalamineWorkbook", name: str) -> list[list[Any]]:
    """A cell merged over several rows, such as one id beside each author's text, stands in each."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _parquet(path: Path, layout: Layout) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            header = file.schema_arrow.names
            keys = {field: header[i] for field, i in layout.locate(header, str(path)).items()}
            batches = file.iter_batches(1024, columns=sorted(set(keys.values())))
            for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                yield f"{path}, row {number}", {field: row[key] for field, key in keys.items()}
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet file ({error}).") from None


def _file_text(path: Path) -> str:
    """A whole file, less the final line ends that editors add."""
    return decode(path.read_bytes(), path).rstrip("\r\n")


def _text_file(path: Path, layout: Layout) -> Iterator[Row]:
    """One text, unless it is a table as spreadsheets export it under this suffix."""
    text = _file_text(path)
    top = [line.split("\t") for line in text[:100_000].splitlines()[:_HEADER_ROWS] if "\t" in line]
    if len(layout.required) > 1 or layout.names_columns or _find_header(top, layout)[0][0]:
        return _delimited(path, layout)
    return iter([(str(path), dict.fromkeys(layout.required, text))])


def _text_folder(folder: Path, layout: Layout) -> Iterator[Row]:
    """`author/doc_id.txt` for texts, and `doc_id.txt` for documents."""
    if layout.names_columns or "source" in layout.required:
        raise InputError(f"{folder} is a folder, which has no columns. Name a table, or no column.")
    names = [path.relative_to(folder) for path in folder.rglob("*.[tT][xX][tT]") if path.is_file()]
    names = [name for name in names if not any(part.startswith((".", "__MACOSX")) for part in name.parts)]
    if not names:
        raise InputError(f"{folder} holds no .txt files. To read the tables in it, name each file.")
    for name in sorted(names, key=_natural_order):
        where, text, parts = str(folder / name), _file_text(folder / name), name.with_suffix("").parts
        if "document" in layout.required:
            yield where, {"doc_id": "/".join(parts), "document": text}
        elif len(parts) > 1:
            yield where, {"author": parts[0], "doc_id": "/".join(parts[1:]), "text": text}
        elif "author" in layout.required:
            raise InputError(f"{where} has no author. Move it into a subfolder named after its author.")
        else:
            yield where, {"text": text}


def _natural_order(path: Path) -> tuple[str, str]:
    """2.txt comes before 10.txt."""
    return re.sub(r"\d+", lambda digits: digits.group().zfill(20), path.as_posix()), path.as_posix()


_READERS = {
    ".jsonl": jsonl_rows,
    ".ndjson": jsonl_rows,
    ".json": json_rows,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".xlsx": _workbook,
    ".xls": _workbook,
    ".ods": _workbook,
    ".parquet": _parquet,
    ".txt": _text_file,
}
