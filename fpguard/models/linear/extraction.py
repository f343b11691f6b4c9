"""Runs the feature graph over training texts, to learn the vocabulary and count the n-grams."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from fpguard.base.batching import batches
from fpguard.models.encoding import Ids, padded
from fpguard.models.linear.classifier import MIN_TEXTS_AN_NGRAM, Features
from fpguard.models.linear.features import MAX_WORDS, Recipe, Vocabulary, ngram_keys, text_statistics
from fpguard.models.linear.onnx_builder import FLOAT, INT, Graph, Value
from fpguard.models.linear.tokens import PAD, Alphabet
from fpguard.models.onnx_attributor import OnnxSession
from fpguard.models.sparse_rows import spread_of

_MAX_NGRAMS = 100_000
_MIN_DOCUMENTS_A_WORD = 3
_FREQUENT_SHARE = 0.15
_HABIT_SHARE = 1 / 3
_CHARACTERS_A_BLOCK = 1_000_000  # of texts whose n-grams are held one by one

Ints = NDArray[np.int64]
Counted = tuple[Ints, sparse.csr_matrix]  # the distinct values, and how often each text has each


def learn_vocabulary(
    alphabet: Alphabet, ids: Sequence[Ids], recipe: Recipe, truth: Ints, groups: Ints
) -> Vocabulary:
    graph = Graph()
    blocks = _run_in_blocks(graph, {"hash": (alphabet.tokens(graph).hash, INT, ["tokens"])}, ids)
    hashes, counts = _merged([_count(of_texts) for (of_texts,) in blocks])
    used = counts.sign()
    documents = spread_of(sum_rows(used, groups))
    keep = spread_of(used) >= MIN_TEXTS_AN_NGRAM
    if recipe.style:
        function_words = alphabet.hashes(form for word in ENGLISH_STOP_WORDS for form in (word, word.title()))
        keep = np.isin(hashes, function_words) | _unlike_topic(used, truth, groups)
        keep &= documents >= _MIN_DOCUMENTS_A_WORD
    order = np.flatnonzero(keep)[np.argsort(-documents[keep], kind="stable")][:MAX_WORDS]
    return Vocabulary(
        hashes[order], int((documents[order] >= _FREQUENT_SHARE * len(np.unique(groups))).sum())
    )


def _unlike_topic(used: sparse.csr_matrix, truth: Ints, groups: Ints) -> NDArray[np.bool_]:
    """The words whose use cannot be put down to one author's having had other subjects than the rest."""
    authors_of_group = sparse.csr_matrix((np.ones(len(truth)), (groups, truth))).getnnz(axis=1)
    in_shared_documents = spread_of(sum_rows(used, groups)[authors_of_group > 1])
    by_author = sum_rows(used, truth).toarray()
    used_by_all = by_author.min(axis=0) >= _MIN_DOCUMENTS_A_WORD
    habit = (by_author / np.bincount(truth)[:, None]).max(axis=0) >= _HABIT_SHARE
    return np.asarray((in_shared_documents >= _MIN_DOCUMENTS_A_WORD) | used_by_all | habit)


def extract_features(
    alphabet: Alphabet, ids: Sequence[Ids], recipe: Recipe, vocabulary: Vocabulary
) -> Features:
    every = count_ngrams(alphabet, ids, recipe, vocabulary)
    texts = spread_of(every.counts) * recipe.is_feature(every.keys)
    return every.columns(commonest(texts, MIN_TEXTS_AN_NGRAM))


def commonest(spread: Ints, least: int) -> Ints:
    """The n-grams that a model has room for, of those whose `spread` is `least` or more."""
    order = np.argsort(-spread, kind="stable")[:_MAX_NGRAMS]
    return order[spread[order] >= least]


def count_ngrams(alphabet: Alphabet, ids: Sequence[Ids], recipe: Recipe, vocabulary: Vocabulary) -> Features:
    graph = Graph()
    tokens = alphabet.tokens(graph)
    wanted: dict[str, tuple[Value, int, list[int | str]]] = {
        "keys": (ngram_keys(graph, tokens, recipe, vocabulary), INT, ["ngrams"]),
        "statistics": (text_statistics(graph, tokens), FLOAT, ["batch", "statistics"]),
    }
    counted, statistics = [], []
    for keys_of_texts, statistics_of_texts in _run_in_blocks(graph, wanted, ids):
        counted.append(_count(keys_of_texts))
        statistics.append(np.concatenate(statistics_of_texts))
    table = np.concatenate(statistics).astype(np.float64)
    return Features(*_merged(counted), table if recipe.style else table[:, :0])


def _run_in_blocks(
    graph: Graph, outputs: Mapping[str, tuple[Value, int, list[int | str]]], ids: Sequence[Ids]
) -> Iterator[Iterable[Sequence[Any]]]:
    """For each block of texts: each output, text by text."""
    session = OnnxSession(graph.to_model(outputs), "the feature graph")
    for block in batches(map(len, ids), _CHARACTERS_A_BLOCK):
        found = [session.run(list(outputs), {"input_ids": padded([text], PAD)}) for text in ids[block]]
        yield zip(*found, strict=True)


def _count(values_of_texts: Sequence[Ints]) -> Counted:
    tallies = [np.unique(values, return_counts=True) for values in values_of_texts]
    distinct, columns = np.unique(np.concatenate([values for values, _ in tallies]), return_inverse=True)
    starts = np.cumsum([0, *(len(values) for values, _ in tallies)])
    data = np.concatenate([counts for _, counts in tallies], dtype=np.int32)
    return distinct, sparse.csr_matrix((data, columns, starts), shape=(len(tallies), len(distinct)))


def _merged(blocks: Sequence[Counted]) -> Counted:
    """The blocks as one. It renumbers their columns in place, since a copy would double the memory."""
    every = np.sort(np.concatenate([values for values, _ in blocks]))
    every = every[np.append(True, every[1:] != every[:-1])]
    for values, counts in blocks:
        counts.resize(counts.shape[0], len(every))
        counts.indices[:] = np.searchsorted(every, values)[counts.indices]
    return every, sparse.vstack([counts for _, counts in blocks], format="csr")


def sum_rows(matrix: sparse.csr_matrix, bins: Ints) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(bins), matrix.dtype), (bins, np.arange(len(bins))))) @ matrix
