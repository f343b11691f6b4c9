"""Training works block by block. The size of a block decides its memory, and nothing else."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

from fpguard.attack import surrogate
from fpguard.base.batching import batches
from fpguard.models.encoding import TextEncoder
from fpguard.models.linear import classifier, extraction
from fpguard.models.linear.classifier import Classifier
from fpguard.models.linear.features import RECIPES
from fpguard.models.linear.tokens import Alphabet
from fpguard.models.linear.training import READING, fit_linear
from fpguard.models.sparse_rows import spread_of, stacked
from tests.synthetic import AUTHORS, make_corpus

CORPUS = make_corpus(12)


def peak_of(function, *arguments):
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@given(st.lists(st.integers(0, 9)), st.integers(0, 20))
def test_batches_cover_the_items_in_order_and_stop_once_full(sizes, limit):
    runs = [sizes[run] for run in batches(sizes, limit)]
    assert [size for run in runs for size in run] == sizes
    assert all(run and sum(run[:-1]) <= limit for run in runs)
    assert all(sum(run) > limit for run in runs[:-1])


def test_stacking_and_spread_agree_with_scipy():
    whole = sparse.random(30, 12, density=0.2, format="csr", random_state=0)
    assert (stacked((whole[at : at + 7] for at in range(0, 30, 7)), 12, whole.nnz + 5) != whole).nnz == 0
    assert spread_of(whole).tolist() == whole.getnnz(axis=0).tolist()


@pytest.mark.parametrize("arch", RECIPES)
def test_the_size_of_blocks_does_not_change_an_attributor(arch, monkeypatch):
    whole = fit_linear(CORPUS, arch).model
    monkeypatch.setattr(extraction, "_CHARACTERS_A_BLOCK", 1000)
    monkeypatch.setattr(classifier, "_CELLS_A_BLOCK", 1000)
    assert fit_linear(CORPUS, arch).model == whole


def test_the_size_of_blocks_does_not_change_the_surrogate(monkeypatch):
    corpus = [*CORPUS, replace(CORPUS[0], text="so " * 300)]  # one block needs wider counts than the others
    texts = [text.text for text in corpus]
    whole = surrogate.train_surrogate(corpus).logits(texts)
    monkeypatch.setattr(surrogate, "_CHUNK_CHARACTERS", 1000)
    monkeypatch.setattr(surrogate, "_CELLS_AT_ONCE", 1000)
    np.testing.assert_allclose(surrogate.train_surrogate(corpus).logits(texts), whole, atol=1e-9)


def test_the_surrogate_is_fitted_on_one_thread_however_many_are_free(monkeypatch):
    threads, fit = set(), LogisticRegression.fit

    def watched(model, *data):
        threads.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return fit(model, *data)

    monkeypatch.setattr(LogisticRegression, "fit", watched)
    with threadpool_limits(2):
        surrogate.train_surrogate(CORPUS)
    assert threads <= {1}


def test_training_holds_each_count_at_most_twice(monkeypatch):
    monkeypatch.setattr(extraction, "_CHARACTERS_A_BLOCK", 20_000)
    monkeypatch.setattr(classifier, "_CELLS_A_BLOCK", 10_000)
    corpus, recipe = make_corpus(400), RECIPES["stylo"]
    texts, truth = [text.text for text in corpus], np.array([AUTHORS.index(text.author) for text in corpus])
    alphabet = Alphabet(texts)
    ids = [text.windows[0] for text in TextEncoder(alphabet.tokenizer_json(), READING).encode(texts)]
    assert ids[0].itemsize <= 2
    vocabulary = extraction.learn_vocabulary(alphabet, ids, recipe, truth, np.arange(len(texts)) // 3)
    features, counting = peak_of(extraction.extract_features, alphabet, ids, recipe, vocabulary)
    _, fitting = peak_of(Classifier.fit, features, truth, recipe)
    cells = features.counts.nnz + features.statistics.size
    assert counting < 24 * cells  # a count and its column take 8 bytes
    assert fitting < 18 * cells  # a value and its column take 12
