"""An attributor under audit: probed first, and checked on every answer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fpguard.audit.chunks import in_chunks
from fpguard.audit.intervals import Floats
from fpguard.audit.manifest import EvaluatorInfo
from fpguard.base.errors import ModelError
from fpguard.base.files import hash_value
from fpguard.corpus.cells import label_key
from fpguard.corpus.records import Text
from fpguard.models.attributor import Attributor, Scores, finite

_PROBE_TEXTS = 16
_REPEAT_NOISE = 0.02  # in probability: far above rounding on any hardware, far below dropout
_ORDER_NOISE = 0.1  # on average: quantised models do depend a little on their batch


class Evaluator:
    """An Attributor whose labels are spelled as the audit's texts spell them."""

    def __init__(self, attributor: Attributor, name: str, spelling: Mapping[str, str], work: Path) -> None:
        own = attributor.profile
        labels = tuple(spelling.get(label_key(label), label) for label in own.labels)
        self.profile = replace(own, name=name, labels=labels)
        self.work = work
        self._attributor = attributor
        self._known: dict[str, Floats] = {}
        self._probed: list[str] = []

    @property
    def info(self) -> EvaluatorInfo:
        shown = ("name", "labels", "arch", "only_domain", "searchable")
        return EvaluatorInfo(
            **{field: getattr(self.profile, field) for field in shown},
            identity=self._attributor.profile.identity,
            training_checked=self.profile.training is not None,
            attacks_trained_on=self.profile.attacks_trained_on,
            hardened_from=self.profile.hardening.get("unhardened"),
        )

    @property
    def is_quick(self) -> bool:
        """Whether it is known to score thousands of texts a second. A clock would make runs differ."""
        return self.profile.arch in ("stylo", "tfidf")

    def judges(self, text: Text) -> bool:
        return self.profile.only_domain in (None, text.domain)

    def score(self, texts: Sequence[str]) -> Scores:
        scores, labels = self._attributor.score(texts), self._attributor.profile.labels
        if sorted(scores.labels) != sorted(labels) or scores.probabilities.shape != (len(texts), len(labels)):
            raise ModelError(f"{self.profile.name} did not give one probability for each text and label.")
        in_order = scores.probabilities[:, [scores.labels.index(label) for label in labels]]
        return replace(scores, labels=self.profile.labels, probabilities=finite(in_order, self.profile.name))

    def score_and_keep(self, texts: Sequence[str], what: str) -> Scores:
        """As `score`, but no text is scored twice, even if the audit is killed and run again."""
        new = [text for text in texts if text not in self._known]
        title = f"Scoring {what} with {self.profile.name}"
        self._known |= in_chunks(title, new, self._packed, self.work, self.profile.identity)
        packed = np.array([self._known[text] for text in texts]).reshape(-1, len(self.profile.labels) + 2)
        return Scores(self.profile.labels, packed[:, :-2], packed[:, -2] > 0, packed[:, -1])

    def _packed(self, texts: Sequence[str]) -> Floats:
        scores = self.score(texts)
        unread = np.full(len(texts), np.nan) if scores.unread is None else scores.unread
        return np.column_stack([scores.probabilities, scores.abstained, unread]).astype(float)

    def probe(self, texts: Sequence[Text]) -> None:
        """Refuse a model whose answers are random or constant, before any costly step."""
        name, every = self.profile.name, [text.text for text in texts]
        few = [every[i] for i in np.unique(np.linspace(0, len(every) - 1, _PROBE_TEXTS, dtype=int))]
        self._probed = few
        first, again, backwards = (self.score(batch).probabilities for batch in (few, few, few[::-1]))
        moved = np.abs(first - backwards[::-1]).max(axis=1).mean()
        if np.abs(first - again).max() > _REPEAT_NOISE or moved > _ORDER_NOISE:
            raise ModelError(
                f"{name} gives random output: the same texts got different scores when asked again. "
                "Turn off dropout and sampling, and check that it answers in the order asked."
            )
        # An endpoint or a function can change under one identity, so saved work also answers to the probe.
        identity = hash_value([self.profile.identity, self.profile.labels, first.round(4).tolist()])
        self.profile = replace(self.profile, identity=identity)

        scores = self.score_and_keep(every, "the texts")
        if len({text.author for text in texts}) > 1 and np.ptp(scores.probabilities, axis=0).max() < 1e-9:
            raise ModelError(
                f"{name} gives constant output: all {len(every)} texts got the same scores. "
                "Check that its weights are trained, and that it is given the text."
            )

    def is_same_model(self, other: Attributor) -> bool:
        """By identity or, for a copy in another format, by its scores on the probe's texts."""
        if other.profile.identity == self._attributor.profile.identity:
            return True
        ours = np.sort(self.score_and_keep(self._probed, "the probe").probabilities)
        theirs = np.sort(other.score(self._probed).probabilities)
        telling = len(np.unique(ours, axis=0)) > len(ours) / 2  # two models may well agree on bare labels
        return telling and ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-3, atol=1e-12)
