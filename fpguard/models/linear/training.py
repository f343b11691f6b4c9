"""Fit, calibrate and export a linear attributor."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits

from fpguard.base import progress
from fpguard.base.errors import InputError, ModelError
from fpguard.corpus.records import Text, authors_of
from fpguard.corpus.split import document_groups
from fpguard.models.attributor import Profile
from fpguard.models.calibration import fit_temperature
from fpguard.models.encoding import TextEncoder
from fpguard.models.linear.classifier import Classifier
from fpguard.models.linear.extraction import Ints, extract_features, learn_vocabulary
from fpguard.models.linear.features import (
    RECIPES,
    Recipe,
    Vocabulary,
    has_enough_words,
    ngram_keys,
    text_statistics,
)
from fpguard.models.linear.onnx_builder import FLOAT, Graph
from fpguard.models.linear.tokens import PAD, Alphabet
from fpguard.models.manifest import MIN_WORDS, Reading
from fpguard.models.onnx_attributor import OnnxAttributor

READING = Reading(min_words=MIN_WORDS, cleaned=True, by_character=True, pad_id=PAD)
FOLDS = 5
_PARITY_TEXTS = 1000
_PARITY_LIMIT = 1e-4


class LinearAttributor(OnnxAttributor):
    """A freshly trained attributor, with the files and figures that its bundle needs."""

    def __init__(self, model: bytes, tokenizer_json: str, arch: str, labels: tuple[str, ...]) -> None:
        self.model, self.tokenizer_json = model, tokenizer_json
        self.held_out_hits: dict[Text, bool] = {}  # whether each text was named rightly when held out
        self.details: dict[str, Any] = {}
        super().__init__(
            model, tokenizer_json, Profile(arch, labels, hashlib.sha256(model).hexdigest(), arch), READING
        )


def fit_linear(texts: Sequence[Text], arch: str, seed: int = 0) -> LinearAttributor:
    recipe, labels = RECIPES[arch], tuple(authors_of(texts))
    texts = sorted(texts, key=lambda text: (text.text, text.author))  # the order of rows must not matter
    strings = [text.text for text in texts]
    truth = np.searchsorted(labels, [text.author for text in texts])
    groups = np.unique(document_groups(texts), return_inverse=True)[1]

    # BLAS threads gain nothing here, and one thread gives the same bytes on any number of cores.
    with progress.step(f"Training {arch}", FOLDS + 2) as advance, threadpool_limits(1):
        alphabet = Alphabet(strings)
        tokenizer_json = alphabet.tokenizer_json()
        ids = [text.windows[0] for text in TextEncoder(tokenizer_json, READING).encode(strings)]
        vocabulary = learn_vocabulary(alphabet, ids, recipe, truth, groups)
        features = extract_features(alphabet, ids, recipe, vocabulary)
        del ids
        advance(1)
        held_out = np.zeros((len(texts), len(labels)))
        for train, test in document_folds(truth, groups, labels, seed):
            held_out[test] = Classifier.fit(features.rows(train), truth[train], recipe).logits(
                features.rows(test)
            )
            advance(1)
        temperature = fit_temperature(held_out, truth)
        classifier = Classifier.fit(features, truth, recipe).cooled(temperature)
        advance(1)

    model = _to_onnx(alphabet, recipe, vocabulary, features.keys, classifier)
    attributor = LinearAttributor(model, tokenizer_json, arch, labels)
    sample = np.arange(0, len(texts), 1 + len(texts) // _PARITY_TEXTS)
    logits, abstained, _ = attributor.read([strings[i] for i in sample])
    gap = np.abs(logits - classifier.logits(features.rows(sample)))[~abstained].max(initial=0)
    if not gap <= _PARITY_LIMIT:
        raise ModelError(
            f"The ONNX graph's logits differ from the trained model's by {gap:.2g}, so it is not saved."
        )
    attributor.held_out_hits = dict(zip(texts, (held_out.argmax(axis=1) == truth).tolist(), strict=True))
    attributor.details = {
        "seed": seed,
        "held_out_accuracy": float((held_out.argmax(axis=1) == truth).mean()),
        "temperature": temperature,
        "parity": {"texts": len(sample), "max_logit_difference": float(gap)},
    }
    return attributor


def document_folds(truth: Ints, groups: Ints, labels: Sequence[str], seed: int) -> list[tuple[Ints, Ints]]:
    """Split by document. Each author is spread over the folds, so that every fit sees them all."""
    for number, label in enumerate(labels):
        documents = len(np.unique(groups[truth == number]))
        if documents < FOLDS:
            raise InputError(
                f"`{label}` has texts on only {documents} different documents, and calibration needs "
                f"{FOLDS}. Add texts, or leave this author out."
            )
    return list(StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(truth, truth, groups))


def _to_onnx(
    alphabet: Alphabet, recipe: Recipe, vocabulary: Vocabulary, keys: Ints, classifier: Classifier
) -> bytes:
    graph = Graph()
    tokens = alphabet.tokens(graph)
    ngram = graph.index_of(ngram_keys(graph, tokens, recipe, vocabulary), keys)
    row = graph.concat(*[tokens.row] * len(recipe.templates))
    logits = classifier.graph_logits(
        graph, ngram, row, text_statistics(graph, tokens) if recipe.style else None
    )
    # All-zero logits are how the graph abstains, so that it stays modest without fpguard too.
    logits = logits * has_enough_words(graph, tokens)
    return graph.to_model({"logits": (logits, FLOAT, ["batch", len(classifier.bias)])})
