"""Logistic regression with two classes for each author: its own texts, and forgeries aimed at it."""

from dataclasses import dataclass, replace

import numpy as np
import onnx
from scipy.optimize import minimize
from scipy.special import log_softmax

from fpguard.models.attributor import ABSTAINING_BELOW
from fpguard.models.linear.classifier import Floats
from fpguard.models.linear.extraction import Ints
from fpguard.models.linear.guard.reading import Reader, Singles, Variants, sums_by
from fpguard.models.linear.onnx_builder import FLOAT, Graph, Value

_INVERSE_REGULARISATION = 40.0
_EDIT_PENALTY = 0.2
_STEPS = 50
_FAINT = ABSTAINING_BELOW / 200  # the size of an abstention's logits, for each unit of real ones
_FAINTEST_LOGIT = -100.0


@dataclass(frozen=True)
class Examples:
    texts: Variants
    truth: Singles  # [texts, genuine classes + forged classes]: each text's weight, in its class's column

    def loss(self, weights: Singles, bias: Singles) -> tuple[float, Singles, Singles]:
        """Cross-entropy, and its slopes in the weights and the bias."""
        chances = log_softmax(self.texts.times(weights) + bias, axis=1)
        errors = np.exp(chances) * self.truth.sum(axis=1, keepdims=True) - self.truth
        value = -(chances * self.truth).sum(dtype=float)
        return value, self.texts.transposed_times(errors), errors.sum(axis=0)


class Edits:
    """A one-sided consistency loss: an edit may lower the trust in another author, and must not raise it.

    Forgeries show the guard only the edits that paid off so far. This shuts out the others in advance.
    """

    def __init__(self, genuine: Variants, singles: Variants, truth: Ints, authors: int) -> None:
        """`genuine` holds every original, and `singles` each edit of one made alone."""
        self._both, self._origin, self._count = Variants.join([genuine, singles]), singles.origin, len(truth)
        self._is_target = truth[singles.origin, None] != np.arange(authors)

    def loss(self, trust_weights: Singles) -> tuple[float, Singles]:
        before, after = np.split(self._both.times(trust_weights), [self._count])
        gains = np.maximum(after - before[self._origin], 0) * self._is_target
        totals = sums_by(self._origin, gains, self._count)
        slope = self._both.transposed_times(np.vstack([-totals, gains]))
        return _EDIT_PENALTY * (gains**2).sum(dtype=float) / 2, _EDIT_PENALTY * slope


@dataclass(frozen=True)
class Guard:
    reader: Reader
    weights: Singles  # [features, authors + authors]
    bias: Singles

    @classmethod
    def fit(cls, reader: Reader, examples: Examples, edits: Edits | None) -> "Guard":
        classes = examples.truth.shape[1]
        # Weight on an n-gram that editing makes and authors do not costs no accuracy, so it is cheaper.
        statistic_count = examples.texts.statistics.shape[1]
        room = np.append(1 + reader.artificiality, np.ones(statistic_count)).astype(np.float32)[:, None]

        def unpacked(flat: Floats) -> tuple[Singles, Singles]:
            table = flat.reshape(-1, classes).astype(np.float32)
            return table[:-1] * room, table[-1]

        def loss(flat: Floats) -> tuple[float, Floats]:
            (weights, bias), penalised = unpacked(flat), flat[:-classes]
            value, slope, bias_slope = examples.loss(weights, bias)
            if edits:
                gain, trust_slope = edits.loss(np.subtract(*np.hsplit(weights, 2)))
                value, slope = value + gain, slope + np.hstack([trust_slope, -trust_slope])
            decay = penalised / _INVERSE_REGULARISATION
            return value + float(penalised @ decay) / 2, np.append((slope * room).ravel() + decay, bias_slope)

        start = np.zeros((len(room) + 1) * classes)
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "maxcor": 5})
        return cls(reader, *unpacked(found.x))

    def judge(self, texts: Variants) -> tuple[Singles, Singles]:
        """For each text and author: the guard's own logit, and its trust (log-odds of genuine to forged)."""
        genuine, forged = np.hsplit(texts.times(self.weights) + self.bias, 2)
        return genuine, genuine - forged

    def added_to(self, model: bytes, threshold: float) -> bytes:
        """An attributor's graph, made to abstain when the trust in the label that it names is too low."""
        inner = onnx.load_model_from_string(model)
        graph = Graph("guard/")
        if "attention_mask" in (declared.name for declared in inner.graph.input):
            is_read = Value(graph, "attention_mask") > 0
            graph.input_ids = graph.where(is_read, graph.input_ids, self.reader.pad_id)
        weights, bias = (np.subtract(*np.hsplit(table, 2)) for table in (self.weights, self.bias))
        trust = replace(self.reader.scaler, weights=weights, bias=bias - threshold)
        slack = trust.graph_logits(graph, *self.reader.features(graph))

        logits = graph.inner_output
        named = graph.op("ArgMax", logits, axis=1)
        doubt = graph.op("GatherElements", slack, named, axis=1).at_most(0.0)
        # An abstention's logits are faint, with the doubted label below the runner-up by the size of the
        # doubt. So a bare argmax does not name it, and a white-box search is not left blind.
        is_named = named.equals(np.arange(len(bias)))
        runner_up = graph.op("ReduceMax", graph.where(is_named, -np.inf, logits), [1])
        faint = graph.where(is_named, doubt, logits - runner_up).at_least(_FAINTEST_LOGIT) * _FAINT
        # An attributor that has learned nothing may be faint itself. A shift changes no probability.
        size = graph.op("ReduceMax", graph.op("Abs", logits), [1])
        shift = ((size > 0.0) & (size < 2 * ABSTAINING_BELOW)).cast(FLOAT)
        return graph.added_to(inner, graph.where(doubt < 0.0, faint, logits + shift))
