"""The runs, bundles and tables near a folder. It reads names and summaries, and loads no model."""

import os
import re
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fpguard.audit.manifest import FORMAT_VERSION
from fpguard.audit.summary import Summary
from fpguard.base.files import StrPath

# The modules that own these names load pyarrow and onnxruntime, which the first screen cannot wait for.
_RUN, _SUMMARY, _BUNDLE, _SUITE = "run.json", "summary.json", {"manifest.json", "model.onnx"}, "suite.json"
_TABLES = {".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods"}  # most .json is no table
_MANY_TEXTS = 5  # .txt files, which make their folder a batch, or one author's part of a corpus
_DEPTH, _FOLDERS, _ENTRIES = 3, 1_000, 2_000  # a home folder must not take long
_NOT_OURS = {"node_modules", "__pycache__", "site-packages"}


@dataclass(frozen=True)
class Nearby:
    """Each list has the nearest first."""

    runs: tuple[Path, ...] = ()
    bundles: tuple[Path, ...] = ()  # and suites of them. Neither holds code, so they are safe to open
    tables: tuple[Path, ...] = ()  # and then the folders of .txt files


def find_nearby(*folders: StrPath) -> Nearby:
    runs, bundles, tables, of_texts = [], [], [], []
    waiting, seen = deque((Path(folder).resolve(), 0) for folder in folders), set[str]()
    while waiting and len(seen) < _FOLDERS:
        folder, depth = waiting.popleft()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        files, inner = _contents(folder)
        if _RUN in files and _SUMMARY in files:
            runs.append(folder)
            inner = [name for name in inner if name not in ("work", "previous")]
        elif _BUNDLE.issubset(files) or _SUITE in files:
            bundles.append(folder)
        else:
            tables += [folder / name for name in files if Path(name).suffix.lower() in _TABLES]
            of_texts += [folder] * (sum(name.lower().endswith(".txt") for name in files) >= _MANY_TEXTS)
        if depth < _DEPTH and "pyvenv.cfg" not in files:
            waiting += [(folder / name, depth + 1) for name in inner if name not in _NOT_OURS]
    corpora = [parent for parent, authors in Counter(one.parent for one in of_texts).items() if authors > 1]
    return Nearby(*(_as_typed(paths) for paths in (runs, bundles, [*tables, *corpora, *of_texts])))


def _contents(folder: Path) -> tuple[list[str], list[str]]:
    """The names of a folder's visible files and folders. Excel's lock files, `~$...`, are hidden too."""
    try:
        with os.scandir(folder) as scan:
            entries = [entry for entry in islice(scan, _ENTRIES) if not entry.name.startswith((".", "~$"))]
        return sorted(e.name for e in entries if e.is_file()), sorted(e.name for e in entries if e.is_dir())
    except OSError:
        return [], []


def _as_typed(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(min(Path(os.path.relpath(path)), path, key=lambda one: len(str(one))) for path in paths)


def saved_summary(run: StrPath) -> Summary | None:
    """A finished run's `summary.json`, for a first look. `Run.open` checks the rows behind it."""
    try:
        summary = Summary.model_validate_json((Path(run) / _SUMMARY).read_bytes())
    except (OSError, ValueError):
        return None
    return summary if summary.format_version <= FORMAT_VERSION and (Path(run) / _RUN).is_file() else None


def free_folder(path: StrPath) -> Path:
    """`path`, or it with another number: the first that is new, or holds an audit that can be resumed."""
    folder, number = Path(path), 1
    while folder.exists() and not _is_unfinished(folder):
        number += 1
        folder = Path(re.sub(r"(-\d+)?$", f"-{number}", str(path), count=1))
    return folder


def _is_unfinished(folder: Path) -> bool:
    has_results = any((folder / name).exists() for name in (_RUN, "previous"))
    return (folder / ".fpguard" / "run").exists() and not has_results
