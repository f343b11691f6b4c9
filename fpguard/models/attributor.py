"""What the rest of fpguard knows about a classifier that names a text's author."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fpguard.base.errors import ModelError

if TYPE_CHECKING:
    from fpguard.corpus.overlap import TrainingRecord

ABSTAINING_BELOW = 1e-3  # a hardened graph abstains by keeping every logit this close to zero


def softmax(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    # scipy has one, but importing it would double the start-up time of `predict`.
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def finite(probabilities: NDArray[np.float64], attributor: str) -> NDArray[np.float64]:
    """Unchecked, a row of NaN would name the first label."""
    if not np.isfinite(probabilities).all():
        raise ModelError(f"{attributor} gave NaN or infinite scores. Check its weights.")
    return probabilities


@dataclass(frozen=True)
class Scores:
    """An attributor's answers for a batch of texts, one row each."""

    labels: tuple[str, ...]
    probabilities: NDArray[np.float64]  # [texts, labels]
    abstained: NDArray[np.bool_]
    unread: NDArray[np.float64] | None = None  # the share of each text cut off by a model that truncates

    def named(self) -> list[str | None]:
        """The label given to each text, or None where the attributor abstains."""
        best = self.probabilities.argmax(axis=1)
        return [None if quiet else self.labels[i] for i, quiet in zip(best, self.abstained, strict=True)]

    def margins(self, targets: Sequence[str]) -> NDArray[np.float64]:
        """For each text, its target's probability minus the largest other. An abstention gets -1."""
        is_target = np.array(targets, dtype=str)[:, None] == np.array(self.labels)
        rival = np.where(is_target, 0.0, self.probabilities).max(axis=1)
        return np.asarray(np.where(self.abstained, -1.0, self.probabilities[is_target] - rival))


@dataclass(frozen=True)
class Profile:
    """What an attributor is, and what is known of its past."""

    name: str
    labels: tuple[str, ...]
    identity: str  # a hash, equal for two copies of one model
    arch: str | None = None  # stylo, tfidf, roberta...
    searchable: bool = True  # False for a remote service, which fpguard only ever asks for scores
    training: "TrainingRecord | None" = field(default=None, repr=False)  # None: unknown
    domains: tuple[str, ...] = ()  # those it was trained on
    only_domain: str | None = None  # set in a per-domain suite: the one domain that this member judges
    attacks_trained_on: tuple[str, ...] = ()
    hardening: Mapping[str, Any] = field(default_factory=dict, repr=False)  # what `defend harden` recorded


class Attributor(Protocol):
    @property
    def profile(self) -> Profile: ...

    def score(self, texts: Sequence[str]) -> Scores:
        """Score any number of texts. A text's row never depends on the others."""
        ...
