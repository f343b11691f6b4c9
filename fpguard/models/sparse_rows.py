"""Sparse matrices with a row for each text. They are most of training's memory, so these copy none."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def spread_of(matrix: sparse.csr_matrix) -> NDArray[np.int64]:
    """How many rows have each column. `getnnz` would first copy every index at twice its size."""
    spread = np.zeros(matrix.shape[1], np.int64)
    np.add.at(spread, matrix.indices, 1)
    return spread


def stacked(blocks: Iterable[sparse.csr_matrix], width: int, most_cells: int) -> sparse.csr_matrix:
    """The blocks' rows as one matrix of doubles. Unlike `vstack`, it needs only one block at a time."""
    values, columns = np.empty(most_cells), np.empty(most_cells, np.int32)
    starts, filled = [np.zeros(1, np.int64)], 0
    for block in blocks:
        cells = slice(filled, filled + block.nnz)
        values[cells], columns[cells] = block.data, block.indices
        starts.append(np.add(block.indptr[1:], filled, dtype=np.int64))
        filled = cells.stop
    rows = np.concatenate(starts)
    return sparse.csr_matrix((values[:filled], columns[:filled], rows), (len(rows) - 1, width))
