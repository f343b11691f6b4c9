"""What a guard sees of a text: `stylo`'s features, and also the n-grams that only editing brings in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fpguard.models.encoding import Ids, TextEncoder, padded
from fpguard.models.linear.classifier import MIN_TEXTS_AN_NGRAM, Classifier, Features
from fpguard.models.linear.extraction import Ints, commonest, count_ngrams, learn_vocabulary, sum_rows
from fpguard.models.linear.features import RECIPES, ngram_keys, text_statistics
from fpguard.models.linear.onnx_builder import FLOAT, INT, Graph, Value
from fpguard.models.linear.tokens import Alphabet
from fpguard.models.onnx_attributor import OnnxSession

_RECIPE = RECIPES["stylo"]
_RARE_SCALE = 0.5  # of an n-gram that authors hardly write: about that of any other
_TEXTS_A_BATCH = 32

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Variants:
    """Versions of some original texts. Each is stored as its few changes, which makes training fast."""

    originals: sparse.csr_matrix  # [originals, n-grams]
    origin: Ints
    changes: sparse.csr_matrix  # [variants, n-grams]
    lengths: Singles  # [variants, 1], of their n-gram vectors
    statistics: Singles

    def rows(self, chosen: NDArray[np.integer]) -> "Variants":
        parts = self.origin[chosen], self.changes[chosen], self.lengths[chosen], self.statistics[chosen]
        return Variants(self.originals, *parts)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Parts that share their originals."""
        return cls(
            parts[0].originals,
            np.concatenate([part.origin for part in parts]),
            sparse.vstack([part.changes for part in parts], format="csr"),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.statistics for part in parts]),
        )

    def times(self, weights: Singles) -> Singles:
        ngrams, statistics = np.split(weights, [self.changes.shape[1]])
        sums = (self.originals @ ngrams)[self.origin] + self.changes @ ngrams
        return np.asarray(sums / self.lengths + self.statistics @ statistics)

    def transposed_times(self, values: Singles) -> Singles:
        shared = values / self.lengths
        totals = sums_by(self.origin, shared, self.originals.shape[0])
        return np.vstack([self.originals.T @ totals + self.changes.T @ shared, self.statistics.T @ values])


def sums_by(bins: Ints, rows: Singles, size: int) -> Singles:
    members = sparse.csc_matrix((np.ones(len(bins)), bins, np.arange(len(bins) + 1)), (size, len(bins)))
    return np.asarray(members @ rows, np.float32)


class Reader:
    """It reads the attributor's own token ids, so that the guard can join the attributor's graph."""

    def __init__(
        self,
        alphabet: Alphabet,
        encoder: TextEncoder,
        texts: Sequence[str],
        truth: Ints,
        groups: Ints,
        edited: Sequence[tuple[int, str]],
    ) -> None:
        """`edited` holds rewritten copies, each after the place of its original in `texts`."""
        self._alphabet, self._encoder, self.pad_id = alphabet, encoder, alphabet.pad_id
        origin = np.array([*range(len(texts)), *(place for place, _ in edited)])
        ids = self._ids([*texts, *(text for _, text in edited)])
        self._vocabulary = learn_vocabulary(alphabet, ids, _RECIPE, truth[origin], groups[origin])
        every = count_ngrams(alphabet, ids, _RECIPE, self._vocabulary)
        used = every.counts.sign()
        written = used[: len(texts)].getnnz(axis=0)
        brought_in = sum_rows((used - used[origin]).maximum(0), origin).getnnz(axis=0)
        kept = commonest(written + brought_in // 2, MIN_TEXTS_AN_NGRAM)
        genuine = every.rows(np.arange(len(texts))).columns(kept)
        scaler = Classifier.unweighted(genuine, truth, _RECIPE)
        self.scaler = replace(
            scaler, ngram_scales=np.where(scaler.ngram_scales, scaler.ngram_scales, _RARE_SCALE)
        )
        # How much more often editing makes each n-gram than authors write it.
        self.artificiality = np.log1p(brought_in[kept] / (written[kept] + 2))
        self._keys = genuine.keys

        graph = Graph()
        ngram, row, statistics = self.features(graph)
        outputs: dict[str, tuple[Value, int, list[int | str]]] = {
            "ngram": (ngram, INT, ["ngrams"]),
            "row": (row, INT, ["ngrams"]),
            "statistics": (statistics, FLOAT, ["batch", "statistics"]),
        }
        self._session = OnnxSession(graph.to_model(outputs), "the guard's feature graph")

    def features(self, graph: Graph) -> tuple[Value, Value, Value]:
        """What `Classifier.graph_logits` takes."""
        tokens = self._alphabet.tokens(graph)
        ngram = graph.index_of(ngram_keys(graph, tokens, _RECIPE, self._vocabulary), self._keys)
        return ngram, graph.concat(*[tokens.row] * len(_RECIPE.templates)), text_statistics(graph, tokens)

    def read(self, texts: Sequence[str]) -> Variants:
        """Texts as their own originals."""
        parts = [self._values(texts[at : at + _TEXTS_A_BATCH]) for at in range(0, len(texts), _TEXTS_A_BATCH)]
        values = sparse.vstack([ngrams for ngrams, _ in parts], format="csr")
        nothing = sparse.csr_matrix(values.shape, dtype=np.float32)
        statistics = np.vstack([statistics for _, statistics in parts])
        return Variants(values, np.arange(len(texts)), nothing, _lengths(values), statistics)

    def read_variants(self, originals: Variants, variants: Sequence[tuple[int, str]]) -> Variants:
        """Each text as a change from the original whose place it comes with."""
        parts = [originals.rows(np.arange(0))]
        for at in range(0, len(variants), 16 * _TEXTS_A_BATCH):
            places, texts = zip(*variants[at : at + 16 * _TEXTS_A_BATCH], strict=True)
            whole, origin = self.read(texts), np.array(places)
            changes = (whole.originals - originals.originals[origin]).copy()  # a copy drops spare memory
            parts.append(replace(whole, originals=originals.originals, origin=origin, changes=changes))
        return Variants.join(parts)

    def _ids(self, texts: Sequence[str]) -> list[Ids]:
        # A graph meets a long text one window at a time, so the guard learns from one too.
        return [np.asarray(text.windows[0]) for text in self._encoder.encode(texts)]

    def _values(self, texts: Sequence[str]) -> tuple[sparse.csr_matrix, Singles]:
        feed = {"input_ids": padded(self._ids(texts), self.pad_id, 1)}
        ngram, row, statistics = self._session.run(["ngram", "row", "statistics"], feed)
        cells, counts = np.unique((row * len(self._keys) + ngram - 1)[ngram > 0], return_counts=True)
        shape = len(texts), len(self._keys)
        matrix = sparse.csr_matrix((counts.astype(np.float64), np.divmod(cells, len(self._keys))), shape)
        values, statistics = self.scaler.scaled(Features(self._keys, matrix, statistics))
        return values.astype(np.float32), statistics.astype(np.float32)


def _lengths(values: sparse.csr_matrix) -> Singles:
    return np.asarray(np.sqrt(values.power(2).sum(axis=1)), np.float32).clip(min=np.float32(1e-12))
