"""The verifier's own classifier: ridge regression on style, fitted once without each fold of documents.

The attributor under audit cannot do this job. It has seen the reference, forgers aim at it, and hardening
teaches it to ignore the very traces that give a forged batch away.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fpguard.audit.intervals import Floats
from fpguard.audit.provenance.tokens import Ints

FOLDS = 5
UNSEEN = -1  # the fold of a text on a document that the reference lacks

_MEASURE_WEIGHT = 0.06  # beside n-gram features of unit length
_MAX_DEVIATIONS = 4.0
_DENSE_SHARE = 0.04  # n-grams in more of the texts than this are faster to multiply as a dense block


def folds_of(groups: Ints) -> Ints:
    return np.where(groups == UNSEEN, UNSEEN, groups % FOLDS)


@dataclass(frozen=True)
class Witness:
    rarity: NDArray[np.float32]  # of each n-gram
    means: Floats  # of each measure
    deviations: Floats
    weights: NDArray[np.float32]  # [n-grams + measures + 1, folds, authors]

    @classmethod
    def fit(
        cls, counts: sparse.csr_array, measures: Floats, lengths: Floats, authors: Ints, folds: Ints
    ) -> "Witness":
        from scipy.linalg import solve

        texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
        rarity = np.sqrt(np.log((1 + len(authors)) / (1 + texts_with)) + 1).astype(np.float32)
        scales = rarity, measures.mean(axis=0), np.maximum(measures.std(axis=0), 0.01)
        features = cls(*scales, np.empty(0, np.float32))._features(counts, measures)
        dense = np.bincount(features.indices, minlength=features.shape[1]) > _DENSE_SHARE * len(authors)
        block, rest = features[:, dense].toarray(), features[:, ~dense]
        # Length takes part in the fit and not in the scores, which leaves them what length cannot tell.
        length = ((lengths - lengths.mean()) / max(lengths.std(), 0.01)).astype(np.float32)
        gram = block @ block.T + (rest @ rest.T).toarray() + np.outer(length, length)
        gram[np.diag_indices_from(gram)] += 1
        truth = np.eye(authors.max() + 1, dtype=np.float32)[authors]
        duals = np.zeros((len(authors), FOLDS, truth.shape[1]), np.float32)
        for fold in range(FOLDS):
            if (seen := folds != fold).any():
                duals[seen, fold] = solve(gram[np.ix_(seen, seen)], truth[seen], assume_a="pos")
        weights = features.T @ duals.reshape(len(authors), -1)
        return cls(*scales, weights.reshape(len(weights), FOLDS, -1))

    def scores(self, counts: sparse.csr_array, measures: Floats, folds: Ints) -> Floats:
        """[texts, authors], from the fit that never saw a text's document, or the mean of all if none did."""
        flat = self._features(counts, measures) @ self.weights.reshape(len(self.weights), -1)
        by_fold = flat.reshape(len(folds), FOLDS, -1).astype(np.float64)
        own_fold = by_fold[np.arange(len(folds)), folds]
        return np.asarray(np.where(folds[:, None] == UNSEEN, by_fold.mean(axis=1), own_fold))

    def _features(self, counts: sparse.csr_array, measures: Floats) -> sparse.csr_array:
        values = counts.copy()
        values.data = (1 + np.log(values.data)) * self.rarity[values.indices]
        values.data /= np.repeat(np.sqrt(values.power(2).sum(axis=1)), np.diff(values.indptr))
        standard = ((measures - self.means) / self.deviations).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        rest = np.column_stack([standard * _MEASURE_WEIGHT, np.ones(len(measures))])
        return sparse.hstack([values, sparse.csr_array(rest)], format="csr", dtype=np.float32)
