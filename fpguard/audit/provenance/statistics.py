"""Two-sample and paired tests whose null distribution is that of relabelling the rows.

Holm's method over hundreds of batches needs tails that no affordable number of shuffles reaches. So the
shuffled statistic's first three moments are worked out, and a Pearson III curve with them gives the tail.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincc, stdtr

from fpguard.audit.intervals import Floats

Rows = NDArray[np.floating[Any]]

_SKEW_ROWS = 400  # enough to learn a kernel's third moment, which takes cubic time
_LEAST_SKEW = 0.05
_LEAST_SPREAD = 0.2  # of the logarithm of an author's lengths


@dataclass(frozen=True)
class Effect:
    """A measured difference, and how it would scatter if there were none."""

    size: float
    error: float
    freedom: float = math.inf
    skew: float = 0.0
    growth: float = 0.0  # what each unit of a true difference adds to the variance
    floor: float = 0.0  # the smallest p-value that relabelling could give

    def p_value(self, allowance: float = 0.0) -> float:
        """Against the hypothesis that the true difference is at most `allowance`."""
        z = (self.size - allowance) / math.sqrt(self.error**2 + self.growth * allowance)
        if not self.skew:
            return max(float(stdtr(self.freedom, -z)), self.floor)
        shape = 4 / self.skew**2
        return max(float(gammaincc(shape, max(shape + z * math.sqrt(shape), 0))), self.floor)


NO_EFFECT = Effect(0.0, 1.0, floor=1.0)


def residuals[Float: np.floating[Any]](
    values: NDArray[Float], covariates: Floats | None = None
) -> NDArray[Float]:
    """What is left of `values` after a least-squares fit on a constant and `covariates`."""
    design = np.column_stack([np.ones(len(values)), *([] if covariates is None else [covariates])])
    basis, strength, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, strength > 1e-8 * strength[0]].astype(values.dtype)
    return np.asarray(values - basis @ (basis.T @ values))


def centre_distance(rows: Rows, contrast: Floats) -> Effect:
    """The squared distance between two groups' centres, in standard deviations of two rows' product.

    `contrast` marks one group with 1, and has been through `residuals`. No row is multiplied by itself, so
    without a difference the mean is 0, and a few odd rows cannot pass for a habit.
    """
    total = len(rows)
    kernel = (rows @ rows.T).astype(np.float64)
    own = kernel.trace() / total
    np.fill_diagonal(kernel, 0)
    sums = kernel.sum(axis=1) / (total - 2)
    kernel -= sums[:, None] + sums - sums.sum() / (total - 1)
    np.fill_diagonal(kernel, 0)
    spread = math.sqrt(np.vdot(kernel, kernel) / (total * (total - 3)))
    s2, s3, s4, s6 = (float((contrast**power).sum()) for power in (2, 3, 4, 6))
    pairs = s2**2 - s4
    if spread < 1e-6 or pairs < 1:
        return NO_EFFECT
    step = 1 + total // _SKEW_ROWS
    part = np.ascontiguousarray(kernel[::step, ::step]) / spread
    size = len(part)
    triangles = np.vdot(part @ part, part) / (size * (size - 1) * (size - 2))
    cubes = np.vdot(part * part, part) / (size * (size - 1))
    third = 8 * triangles * (s2**3 - 3 * s2 * s4 + 2 * s6) + 4 * cubes * (s3**2 - s6)
    marked = int((contrast > 0).sum())
    return Effect(
        size=float(contrast @ kernel @ contrast) / pairs / spread,
        error=math.sqrt(2 / pairs),
        skew=max(float(third) / (2 * pairs) ** 1.5, _LEAST_SKEW),
        growth=4 * spread / own / s2,
        floor=1 / math.comb(total, min(marked, total - marked, 20)),
    )


def paired_distance(marked: Rows, partners: Rows) -> Effect:
    """How far the `marked` rows' centre lies from 0, against swapping each with its partner at random.

    Swaps leave the pairs' midpoints as they are, so whatever a pair has in common cannot count.
    """
    halves, midpoints = (marked - partners) / 2, (marked + partners) / 2
    kernel = (halves @ halves.T).astype(np.float64)
    np.fill_diagonal(kernel, 0)
    linear = 2 * (halves * (midpoints.sum(axis=0) - midpoints)).sum(axis=1, dtype=np.float64)
    deviation = math.sqrt(linear @ linear + 2 * np.vdot(kernel, kernel))
    if deviation < 1e-6:
        return NO_EFFECT
    third = 6 * linear @ kernel @ linear + 8 * np.vdot(kernel @ kernel, kernel)
    error = math.sqrt(2) / (len(kernel) - 1)  # puts the size on about the scale of `centre_distance`
    return Effect(
        size=float(linear.sum() + kernel.sum()) / deviation * error,
        error=error,
        skew=max(float(third) / deviation**3, _LEAST_SKEW),
        floor=0.5 ** (len(kernel) - 1),
    )


def mean_gap(values: Floats, contrast: Floats, marked: NDArray[np.bool_]) -> Effect:
    """How far the `marked` rows lie above the rest, in the rest's standard deviations.

    `values` and `contrast` have been through `residuals`.
    """
    information = float(contrast @ contrast)
    if information < 1:
        return NO_EFFECT
    gap = float(contrast @ values) / information
    errors = values - gap * contrast
    usual = max(float(errors[~marked].var(ddof=1)), 1e-9)
    # A batch that happens to be uniform must not look more certain than the reference allows. The reference
    # counts double, since cross-fitted scores depend on one another through the fits that they share.
    variances = np.where(marked, max(float(errors[marked].var(ddof=1)), usual), 2 * usual)
    error = math.sqrt(contrast**2 @ variances / usual) / information
    return Effect(gap / math.sqrt(usual), error, freedom=max(int((~marked).sum()) - 3, 1))


def paired_gap(differences: Floats, fitted: int) -> Effect:
    """The mean of the differences, in standard deviations of one side of a pair.

    The scores came from fits on `fitted` such pairs' first sides, which ties the differences together.
    """
    size, spread = len(differences), float(differences.std(ddof=1))
    if not np.abs(differences).max() > 1e-6:
        return NO_EFFECT
    gap = float(differences.mean()) / max(spread, 1e-6) * math.sqrt(2)
    return Effect(gap, math.sqrt(2 / size + 2 / fitted), freedom=size - 1, floor=0.5**size)


def shorter_by(words: Floats, usual: Floats, quantile: float = 0.5) -> float:
    """In standard deviations of the logarithm of the `usual` lengths."""
    lengths = np.log(usual)
    gap = np.quantile(lengths, quantile) - np.log(np.quantile(words, quantile))
    return float(gap / max(lengths.std(), _LEAST_SPREAD))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that rejecting all at or below alpha wrongs any with probability at most alpha."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(p, 1.0) for p in adjusted.tolist()]
