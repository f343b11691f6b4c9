"""Logistic regression over weighted n-gram counts and text statistics, and the same sum as a graph."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from fpguard.base.batching import batches
from fpguard.models.linear.features import STATISTIC_WEIGHTS, TEMPLATE_STRIDE, Recipe
from fpguard.models.linear.onnx_builder import DOUBLE, FLOAT, Graph, Value
from fpguard.models.sparse_rows import spread_of, stacked

MIN_TEXTS_AN_NGRAM = 2
_L2_PENALTY = 0.1
_MAX_DEVIATIONS = 4.0  # a statistic far outside the training range says no more than one at its edge
_SINGLE_WORD_BOOST = 1.5
_CELLS_A_BLOCK = 500_000

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Features:
    keys: NDArray[np.int64]
    counts: sparse.csr_matrix  # [texts, keys]
    statistics: Floats  # [texts, statistics]; no columns unless the recipe is for style

    def rows(self, chosen: NDArray[np.integer] | slice) -> "Features":
        return Features(self.keys, self.counts[chosen], self.statistics[chosen])

    def columns(self, chosen: NDArray[np.integer]) -> "Features":
        return Features(self.keys[chosen], self.counts[:, chosen], self.statistics)


@dataclass(frozen=True)
class Classifier:
    ngram_scales: Floats
    means: Floats
    deviations: Floats
    weights: NDArray[np.floating]  # [n-grams + statistics, labels]
    bias: NDArray[np.floating]

    @classmethod
    def unweighted(cls, features: Features, truth: NDArray[np.integer], recipe: Recipe) -> "Classifier":
        """One that can only scale features."""
        statistics = features.statistics
        # The floor keeps a mark that training hardly saw from turning rounding errors into evidence.
        return cls(
            _ngram_scales(features, truth, recipe),
            statistics.mean(axis=0),
            np.maximum(statistics.std(axis=0), 0.01),
            weights=np.empty(0),
            bias=np.empty(0),
        )

    @classmethod
    def fit(cls, features: Features, truth: NDArray[np.integer], recipe: Recipe) -> "Classifier":
        scaled = cls.unweighted(features, truth, recipe)
        # Balanced, because how many texts of an author a corpus holds is no evidence about a new text.
        model = LogisticRegression(alpha=_L2_PENALTY, class_weight="balanced", solver="newton-cg", tol=1e-3)
        model.fit(scaled._matrix(features), truth)
        weights, bias = model.coef_.T, model.intercept_
        if len(model.classes_) == 2:  # scikit-learn keeps only the difference of the two logits
            weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
        return replace(scaled, weights=weights, bias=bias)

    def cooled(self, temperature: float) -> "Classifier":
        return replace(self, weights=self.weights / temperature, bias=self.bias / temperature)

    def logits(self, features: Features) -> Floats:
        return np.asarray(self._matrix(features) @ self.weights + self.bias)

    def scaled(self, features: Features) -> tuple[sparse.csr_matrix, Floats]:
        """The n-grams' values, before each text's are brought to unit length, and the statistics' values."""
        counts = features.counts.copy()
        counts.data = (1 + np.log(counts.data)) * self.ngram_scales[counts.indices]
        standard = np.clip(
            (features.statistics - self.means) / self.deviations, -_MAX_DEVIATIONS, _MAX_DEVIATIONS
        )
        return counts, standard * STATISTIC_WEIGHTS[: len(self.means)]

    def _matrix(self, features: Features) -> sparse.csr_matrix:
        def block(rows: slice) -> sparse.csr_matrix:
            ngrams, statistics = self.scaled(features.rows(rows))
            both = sparse.hstack([normalize(ngrams, copy=False), sparse.csr_matrix(statistics)], format="csr")
            return both.sorted_indices()

        counts, statistics = features.counts, features.statistics
        blocks = map(block, batches(np.diff(counts.indptr).tolist(), _CELLS_A_BLOCK))
        return stacked(blocks, counts.shape[1] + statistics.shape[1], counts.nnz + statistics.size)

    def graph_logits(self, graph: Graph, ngram: Value, row: Value, statistics: Value | None) -> Value:
        """`logits`, from each occurrence's n-gram (counted from 1; 0 is unknown) and the row of its text."""
        texts, ngrams, labels = graph.input_ids.size(), len(self.ngram_scales), len(self.bias)
        known = (ngram > 0).positions()
        ngram, row = graph.take(ngram, known) - 1, graph.take(row, known)
        cell = row * ngrams + ngram
        count = graph.take(graph.counts(texts * ngrams, cell), cell)
        value = (count.log() + 1.0) * graph.take(self.ngram_scales.astype(np.float32), ngram)
        share = value / count  # each occurrence carries an equal part of its n-gram's value

        def total(values: Value) -> Value:  # in double precision, or long texts would drift
            return graph.totals(texts, row, values.cast(DOUBLE), np.float64).cast(FLOAT).reshape(-1, 1)

        weights = self.weights.astype(np.float32)
        sums = [total(share * graph.take(weights[:ngrams, label], ngram)) for label in range(labels)]
        logits = graph.concat(*sums, axis=1) / total(share * value).sqrt().at_least(1e-12)
        if statistics is not None:
            standard = (statistics - self.means.astype(np.float32)) / self.deviations.astype(np.float32)
            standard = graph.op("Clip", standard, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)
            # Not MatMul, whose rounding depends on the number of rows.
            weighted = (weights[ngrams:].T * STATISTIC_WEIGHTS).astype(np.float32)
            products = graph.op("Unsqueeze", standard, [1]) * weighted
            logits = logits + graph.op("ReduceSum", products, [2], keepdims=0)
        return logits + self.bias.astype(np.float32)


def _ngram_scales(features: Features, truth: NDArray[np.integer], recipe: Recipe) -> Floats:
    sizes = np.bincount(truth)
    by_author = np.array([spread_of(features.counts[truth == label]) for label in range(len(sizes))])
    texts = by_author.sum(axis=0)
    scales = np.log((1 + len(truth)) / (1 + texts)) + 1
    if recipe.style:
        # Authors who write on the same documents share topic words evenly, so unevenness marks style.
        unevenness = np.log(by_author * (sizes.mean() / sizes)[:, None] + 2).std(axis=0) + 0.1
        scales = (
            np.sqrt(scales) * unevenness * np.where(features.keys < TEMPLATE_STRIDE, _SINGLE_WORD_BOOST, 1)
        )
    return np.asarray(scales * (texts >= MIN_TEXTS_AN_NGRAM))
