"""The attacker's default stand-in for the attributor that it cannot query.

Four linear models are trained apart, on unlike views of the text, and their logits are added. A rewrite
that moves them all tends to move a model that it has never seen.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from fpguard.attack.surrogate_features import BUCKETS, VIEWS, Featuriser, Occurrences, common_words, framed
from fpguard.base.batching import batches
from fpguard.base.errors import InputError
from fpguard.base.files import hash_value
from fpguard.base.progress import step
from fpguard.corpus.overlap import TrainingRecord
from fpguard.corpus.records import Text, authors_of
from fpguard.models.attributor import Profile, Scores, softmax
from fpguard.models.sparse_rows import spread_of, stacked

Floats = NDArray[np.float64]

_RECIPE = 1  # raise it when training changes, so that saved rewrites are not resumed
_SHARES = {"words": 0.7, "characters": 0.3, "style": 0.3, "rates": 0.05}
_L2_PENALTY = 1 / 3
_RARE = 6.0  # a feature seen in this many texts is trusted by half
_CHUNK_CHARACTERS = 200_000
_CELLS_AT_ONCE = 1 << 22


class _Member(NamedTuple):
    """The model of one view."""

    row_of_bucket: NDArray[np.int32]  # 0, a row of zeros, for the many buckets that have no weight
    weights: Floats  # [rows, labels], for raw counts
    bias: Floats


class Ensemble:
    """An Attributor whose logits are a sum over a text's features, divided by the root of its length."""

    def __init__(self, profile: Profile, featuriser: Featuriser, members: Sequence[_Member]) -> None:
        self.profile = profile
        self._featuriser = featuriser
        sizes = [len(member.weights) for member in members]
        self._rows = [member.row_of_bucket + sum(sizes[:view]) for view, member in enumerate(members)]
        self._weights = np.ascontiguousarray(np.vstack([member.weights for member in members]))
        self._bias: Floats = np.sum([member.bias for member in members], axis=0)

    def score(self, texts: Sequence[str]) -> Scores:
        return Scores(self.profile.labels, softmax(self.logits(texts)), np.zeros(len(texts), bool))

    def logits(self, texts: Sequence[str]) -> Floats:
        whole = [framed(text) for text in texts]
        return self.evidence(whole) / _roots(whole)[:, None] + self._bias

    def evidence(self, strings: Sequence[str]) -> Floats:
        """The summed weights of each string's features: [strings, labels]. A string may be a fragment."""
        total = np.zeros((len(strings), len(self._bias)))
        for chunk in batches(map(len, strings), _CHUNK_CHARACTERS):
            views, size = self._featuriser.views(strings[chunk]), chunk.stop - chunk.start
            # One product for every view and label, since each call costs more than a short text's sums.
            rows = np.concatenate([found.rows + view * size for view, found in enumerate(views)])
            features = np.concatenate(
                [own[found.buckets] for own, found in zip(self._rows, views, strict=True)]
            )
            shape = len(views) * size, len(self._weights)
            counts = sparse.coo_array((np.ones(len(rows)), (rows, features)), shape)
            total[chunk] = (counts @ self._weights).reshape(len(views), size, -1).sum(axis=0)
        return total


def train_surrogate(corpus: Sequence[Text]) -> Ensemble:
    """Train the default ensemble on the attacker's corpus."""
    labels = tuple(authors_of(corpus))
    if len(labels) < 2:
        raise InputError(
            f"The attacker's corpus needs texts by at least two authors, and has {len(labels)}. "
            "Add texts by the authors to imitate."
        )
    rows = sorted((text.author, text.text) for text in corpus)  # the file's order must not matter
    texts = [framed(text) for _, text in rows]
    authors = np.array([labels.index(author) for author, _ in rows])
    featuriser = Featuriser(common_words(texts))
    members = []
    with step("Training the surrogate", len(VIEWS)) as advance:
        for view, blocks in zip(VIEWS, _count(featuriser, texts), strict=True):
            members.append(_fit(blocks, _roots(texts), authors, _SHARES[view]))
            advance(1)
    profile = Profile(
        name="surrogate",
        labels=labels,
        identity=hash_value(["ensemble", _RECIPE, rows]),
        arch="ensemble",
        training=TrainingRecord.of(corpus),
        domains=tuple(sorted({text.domain for text in corpus if text.domain})),
    )
    return Ensemble(profile, featuriser, members)


def _roots(strings: Sequence[str]) -> Floats:
    return np.sqrt(np.array([len(string) for string in strings], dtype=np.float64))


def _count(featuriser: Featuriser, texts: Sequence[str]) -> list[list[sparse.csr_array]]:
    """For each view, the counts of each block of texts: [texts, buckets]."""

    def counted(found: Occurrences, rows: int) -> sparse.csr_array:
        places = tuple(axis.astype(np.int32) for axis in found)
        counts = sparse.csr_array((np.ones(len(found.rows), np.int32), places), (rows, BUCKETS))
        # The copy also frees the room that repeated features took before they were summed.
        return counts.astype(np.min_scalar_type(counts.data.max(initial=0)))

    parts = [
        [counted(found, len(texts[chunk])) for found in featuriser.views(texts[chunk])]
        for chunk in batches(map(len, texts), _CHUNK_CHARACTERS)
    ]
    return [list(view) for view in zip(*parts, strict=True)]


def _fit(blocks: list[sparse.csr_array], roots: Floats, authors: NDArray[np.intp], share: float) -> _Member:
    """It empties `blocks` as it goes: they and the features made of them are most of an audit's memory."""
    from sklearn.linear_model import LogisticRegression

    spread = np.asarray(sum(map(spread_of, blocks)))
    kept = np.flatnonzero(spread >= 2)
    uses = np.asarray(sum(np.bincount(block.indices, block.data, BUCKETS) for block in blocks))
    # TF-IDF that stays additive: a feature's usual count damps it, in place of a logarithm of each count.
    spread, usual_count = spread[kept], uses[kept] / spread[kept]
    scale = (1 + np.log(len(roots) / spread)) / np.sqrt(usual_count) * np.sqrt(spread / (spread + _RARE))

    def scaled() -> Iterator[sparse.csr_array]:
        done = 0
        while blocks:
            block = blocks.pop(0)[:, kept]
            own, done = roots[done : done + block.shape[0]], done + block.shape[0]
            block.data = block.data * scale[block.indices] * np.repeat(1 / own, np.diff(block.indptr))
            yield block

    features = stacked(scaled(), len(kept), spread.sum())
    parts = np.array_split(features.data, 1 + features.nnz // _CELLS_AT_ONCE)
    size = np.sqrt(sum(np.square(part).sum() for part in parts) / len(roots))
    features.data *= 1 / size
    model = LogisticRegression(alpha=_L2_PENALTY, class_weight="balanced", tol=1e-3, max_iter=300)
    with threadpool_limits(1):  # or rounding, and so the choice between equal edits, varies with the cores
        model.fit(features, authors)
    coefficients, bias = model.coef_, model.intercept_
    if len(bias) == 1:  # scikit-learn gives two classes a single logit
        coefficients, bias = np.vstack([-coefficients, coefficients]) / 2, np.hstack([-bias, bias]) / 2
    row_of_bucket = np.zeros(BUCKETS, np.int32)
    row_of_bucket[kept] = np.arange(1, len(kept) + 1)
    weights = np.vstack([np.zeros(len(bias)), (coefficients * scale / size).T])
    return _Member(row_of_bucket, share * weights, share * bias)
