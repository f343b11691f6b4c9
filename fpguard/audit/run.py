"""A run folder: opened, saved, and withdrawn while a new audit is under way."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import pyarrow.parquet as pq

from fpguard.audit.figures import summarise
from fpguard.audit.manifest import FORMAT_VERSION, RunManifest
from fpguard.audit.rows import SCHEMAS, Rows
from fpguard.audit.summary import Summary
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath, hash_file, open_atomic, own_folder, write_json

MANIFEST, SUMMARY, REPORT = "run.json", "summary.json", "report.html"
_TABLES = {name: f"{name}.parquet" for name in SCHEMAS}
_PREVIOUS = "previous"


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    rows: Rows

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.rows)

    @classmethod
    def open(cls, folder: StrPath) -> Self:
        """Read a finished run, and check that its tables are the ones it was saved with."""
        folder = Path(folder)
        manifest = _read_manifest(folder)
        tables = {}
        for name, file in _TABLES.items():
            path = folder / file
            if not path.is_file() or hash_file(path) != manifest.files.get(file):
                raise InputError(f"{path} is missing or was changed after the audit. Run the audit again.")
            tables[name] = pq.ParquetFile(path).read()
        return cls(folder, Rows(manifest, **tables))

    @classmethod
    def save(cls, folder: Path, rows: Rows) -> Self:
        for name, file in _TABLES.items():
            with open_atomic(folder / file) as sink:
                pq.write_table(getattr(rows, name), sink, compression="zstd")
        files = {file: hash_file(folder / file) for file in _TABLES.values()}
        manifest = rows.manifest.model_copy(update={"files": files})
        write_json(folder / MANIFEST, manifest.model_dump(mode="json"))
        return cls(folder, replace(rows, manifest=manifest))


def _read_manifest(folder: Path) -> RunManifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(
            f"{folder} holds no finished audit. If `fpguard audit` stopped there, run it again to resume."
        )
    try:
        values = json.loads(path.read_bytes())
        if values["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was saved by a newer fpguard. Upgrade fpguard to open it.")
        return RunManifest.model_validate(values)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Run the audit again.") from None


@contextmanager
def run_in_progress(out: StrPath) -> Iterator[Path]:
    """Hold a run folder for an audit.

    Earlier results move to `previous/` at once, so that no gate can pass on them if this audit fails, and a
    mistyped command loses nothing. They are deleted when it succeeds.
    """
    with own_folder(out, "run") as folder:
        previous = folder / _PREVIOUS
        is_finished = (folder / MANIFEST).exists()
        for name in (MANIFEST, SUMMARY, REPORT, *_TABLES.values()):
            # What a failed audit half saved must not replace a part of the run before it.
            if (folder / name).exists() and (is_finished or not (previous / name).exists()):
                previous.mkdir(exist_ok=True)
                (folder / name).replace(previous / name)
        yield folder
        shutil.rmtree(previous, ignore_errors=True)
