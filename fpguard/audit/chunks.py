"""Slow numeric work, saved chunk by chunk so that a killed audit resumes."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fpguard.audit.intervals import Floats
from fpguard.base import progress
from fpguard.base.files import hash_value, open_atomic

_CHUNK = 256


def in_chunks[Item](
    title: str, items: Sequence[Item], compute: Callable[[Sequence[Item]], Floats], folder: Path, key: str
) -> dict[Item, Floats]:
    """The row that `compute` gives each distinct item. `key` stands for all else that changes the rows."""
    distinct = list(dict.fromkeys(items))
    rows: dict[Item, Floats] = {}
    if not distinct:
        return rows
    with progress.step(title, len(distinct)) as advance:
        for start in range(0, len(distinct), _CHUNK):
            chunk = distinct[start : start + _CHUNK]
            path = folder / f"{hash_value([key, chunk])}.npy"
            if not path.exists():
                computed = compute(chunk)
                with open_atomic(path) as file:
                    np.save(file, computed)
            rows.update(zip(chunk, np.load(path), strict=True))
            advance(len(chunk))
    return rows
