"""Turns the many shapes in which classifiers answer into probabilities over named labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fpguard.base.errors import InputError, ModelError
from fpguard.base.files import hash_value
from fpguard.models.attributor import Profile, Scores, softmax
from fpguard.models.external.options import LoadOptions

Floats = NDArray[np.float64]
Ask = Callable[[list[str]], Any]

# Asked once at loading, to learn the labels and the kind of score, and to notice a changed model.
SAMPLE_TEXTS = [
    "The council approved the new bridge on Tuesday, although two members said that it would cost too much.",
    "Here’s a summary: researchers tracked 1,200 birds for three years; most didn’t return to the same nest.",
    "**Match report** - The visitors won 3-1 (after extra time), ending five defeats.\nThey play on.",
    "The passage describes a small bakery that closed in March, reopened in June, and now employs nine.",
]
_LIST_KEYS = ("probabilities", "logits", "scores", "predictions", "results", "outputs")


class ScoreKind:
    """Whether a model gives logits or probabilities. Settled once, so that no text depends on its batch."""

    def __init__(self, name: str, sample: Floats, options: LoadOptions) -> None:
        self._name = name
        shares = (sample <= 1).all() or np.allclose(sample.sum(axis=1), 1, atol=0.05)
        percentages = np.allclose(sample.sum(axis=1), 100, atol=2)
        seems = "probabilities" if (sample >= 0).all() and (shares or percentages) else "logits"
        self._are_logits = (options.outputs or seems) == "logits"

    def probabilities(self, scores: Floats) -> Floats:
        impossible = np.isneginf(scores) & self._are_logits & np.isfinite(scores).any(axis=1, keepdims=True)
        if not (np.isfinite(scores) | impossible).all():
            raise ModelError(f"{self._name} gave NaN or infinite scores. Fix the model before auditing it.")
        if self._are_logits:
            return softmax(scores)
        if (scores < 0).any():
            raise ModelError(
                f"{self._name} gave a negative probability. If they are logits, pass `--load outputs=logits`."
            )
        scores = np.where(scores.any(axis=1, keepdims=True), scores, 1.0)
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))


class AnsweringAttributor:
    """Wraps `ask`, which takes a list of texts and answers for each in one of the ways that `_row` lists."""

    def __init__(self, ask: Ask, profile: Profile, options: LoadOptions, batch_size: int = 1024) -> None:
        """`profile` holds the model's own labels, if it declares any."""
        self._ask, self._name, self._batch_size = ask, profile.name, batch_size
        replies = [self._answers(batch) for batch in self._batches(SAMPLE_TEXTS)]
        answers, declared = [answer for batch, _ in replies for answer in batch], replies[0][1]
        own = profile.labels or declared or _labels_in(answers, options.labels)
        self._order = own or options.labels or ()
        if len(self._order) < 2:
            raise InputError(
                f"{profile.name} does not name all its labels. Pass `--labels`, in its output order."
            )
        labels = named_outputs(profile.name, self._order, options.labels)
        sample, _ = self._table(answers, declared)
        self._kind = ScoreKind(profile.name, sample, options)
        behaviour = self._kind.probabilities(sample).round(4).tolist()
        self.profile = replace(
            profile, labels=labels, identity=hash_value([profile.identity, labels, behaviour])
        )

    def score(self, texts: Sequence[str]) -> Scores:
        nothing = np.zeros((0, len(self._order))), np.zeros(0, dtype=bool)
        tables = [self._table(*self._answers(batch)) for batch in self._batches(texts)]
        scores, abstained = map(np.concatenate, zip(nothing, *tables, strict=True))
        return Scores(self.profile.labels, self._kind.probabilities(scores), abstained)

    def _batches(self, texts: Sequence[str]) -> list[list[str]]:
        return [
            list(texts[start : start + self._batch_size]) for start in range(0, len(texts), self._batch_size)
        ]

    def _answers(self, texts: list[str]) -> tuple[list[Any], tuple[str, ...]]:
        """One answer for each text, and the order of labels if the reply states it."""
        reply, labels = self._ask(texts), ()
        if isinstance(reply, Mapping):
            listed = next((reply[key] for key in _LIST_KEYS if key in reply), None)
            own = reply.get("labels")
            reply, labels = (own, ()) if listed is None else (listed, () if own is None else own)
        reply = reply.tolist() if hasattr(reply, "tolist") else reply
        if not isinstance(reply, list | tuple) or len(reply) != len(texts):
            raise ModelError(
                f"{self._name} must answer {len(texts)} texts with a list of {len(texts)} results."
            )
        return [_plain(answer) for answer in reply], tuple(map(str, labels))

    def _table(self, answers: list[Any], declared: tuple[str, ...]) -> tuple[Floats, NDArray[np.bool_]]:
        try:
            if declared:
                answers = [dict(zip(declared, a, strict=True)) if isinstance(a, list) else a for a in answers]
            rows = np.array([self._row(answer) for answer in answers], dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ModelError(f"{self._name} gave an answer that is not one score a label: {error}.") from None
        return rows, np.array([answer is None for answer in answers])

    def _row(self, answer: Any) -> list[Any]:
        count = len(self._order)
        if answer is None:  # abstains
            return [1 / count] * count
        if isinstance(answer, list):  # scores in the order of the labels
            if len(answer) != count:
                raise ValueError(f"it has {len(answer)} scores for {count} labels")
            return answer
        if not isinstance(answer, dict):  # just the label, or its number
            by_number = isinstance(answer, int) and str(answer) not in self._order and 0 <= answer < count
            answer = {self._order[answer] if by_number else str(answer): 1.0}
        if unknown := answer.keys() - set(self._order):
            raise ValueError(
                f"`{min(unknown)}` is not among {', '.join(self._order)}; list them all with `--labels`"
            )
        if len(answer) == count:
            return [answer[label] for label in self._order]
        # Only the top labels: the others share what is left, and never outrank those.
        if not all(0 < score <= 1 for score in answer.values()):
            raise ValueError("it leaves out labels, and its scores are not probabilities")
        rest = min(max(0.0, 1 - sum(answer.values())) / (count - len(answer)), 0.999 * min(answer.values()))
        return [answer.get(label, rest) for label in self._order]


def named_outputs(name: str, own: Sequence[str], given: Sequence[str] | None) -> tuple[str, ...]:
    """The label of each output. `--labels` names numbered outputs, and never reorders real names."""
    if given is None or {label.casefold() for label in own} == {label.casefold() for label in given}:
        return tuple(own)
    numbers = [label.upper().removeprefix("LABEL_") for label in own]
    if len(given) == len(own) and all(number.isdecimal() for number in numbers):
        ranked = sorted(numbers, key=int)
        return tuple(given[ranked.index(number)] for number in numbers)
    raise InputError(
        f"{name} has the labels {', '.join(own)}, and `--labels` says {', '.join(given)}. "
        "To rename them, use `--label-map OLD=NEW`."
    )


def _plain(answer: Any) -> Any:
    """Reduce an answer to None, a label, a list of scores, or a dict of scores by label."""
    answer = answer.tolist() if hasattr(answer, "tolist") else answer
    if isinstance(answer, Mapping):
        if "label" in answer and answer["label"] is None:
            return None
        if nested := [answer[key] for key in _LIST_KEYS if key in answer]:
            scores, own = _plain(nested[0]), answer.get("labels")
            if own is None or not isinstance(scores, list):
                return scores
            # Labels that come with one text's scores give their order, which may be by rank.
            return dict(zip(map(str, own), scores, strict=True)) if len(own) == len(scores) else []
        if "label" in answer:
            return {str(answer["label"]): answer.get("score", 1.0)}
        return {str(label): score for label, score in answer.items()}
    if isinstance(answer, list | tuple):
        if answer and all(isinstance(item, Mapping) for item in answer):
            return {str(item.get("label")): item.get("score") for item in answer}
        return list(answer)
    return answer


def _labels_in(answers: list[Any], given: Sequence[str] | None) -> tuple[str, ...]:
    """The labels of answers that score every label by name."""
    named = {tuple(sorted(answer)) for answer in answers if isinstance(answer, dict)}
    labels = named.pop() if len(named) == 1 else ()
    return labels if len(labels) >= (len(given) if given else 2) else ()
