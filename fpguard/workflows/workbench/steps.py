"""The white-box edit search, one edit at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fpguard.attack.builders import spelled_like
from fpguard.attack.edits.rewriter import MAX_CHARACTERS, EditRewriter
from fpguard.attack.edits.search import Draft
from fpguard.audit.examples import Piece, word_diff
from fpguard.audit.sampling import bounded
from fpguard.base import progress
from fpguard.base.errors import InputError
from fpguard.corpus.quality import usable
from fpguard.corpus.reading import TextSource, read_texts
from fpguard.corpus.records import authors_of
from fpguard.models.attributor import Attributor
from fpguard.workflows.workbench.reading import Reading, readings_of, require_local

_TRIED = 16  # of the edits that the surrogate likes best
_MOST_STEPS = 100
_CONTEXT = 16  # characters


@dataclass(frozen=True, eq=False)
class Step:
    """A text, and how it came about. To undo an edit, go back to `previous`."""

    text: str
    previous: "Step | None" = None
    operator: str = ""
    diff: Sequence[Piece] = ()  # from the previous text: what changed, and a few words around it

    @property
    def trail(self) -> "list[Step]":
        """From the original to this step."""
        return [*(self.previous.trail if self.previous else []), self]


@dataclass(frozen=True)
class Option:
    step: Step
    reading: Reading  # of the step's text
    gain: float  # in the target's probability


class Stepper:
    """Learns from `corpus` which edits serve each author. That takes some seconds, so keep it."""

    def __init__(self, corpus: TextSource) -> None:
        texts = bounded(usable(read_texts(corpus))[0], seed=0)  # it only ranks suggestions, and someone waits
        self._authors = authors_of(texts)
        self._search = EditRewriter(texts).search

    def options(self, attributor: Attributor, step: Step, target: str) -> list[Option]:
        """Edits that keep the original's facts and move `attributor` towards `target`, the best first."""
        require_local(attributor)
        labels = attributor.profile.labels
        author = dict(zip(labels, spelled_like(self._authors, labels), strict=True))
        if author.get(target) not in self._authors:
            shared = ", ".join(label for label in labels if author[label] in self._authors) or "none"
            raise InputError(
                f"A target must be both a label and an author in the corpus. Those are: {shared}."
            )
        if len(step.text) > MAX_CHARACTERS:
            raise InputError(
                f"The edit search takes at most {MAX_CHARACTERS:,} characters. Shorten the text."
            )
        original = step.trail[0].text
        first, now = readings_of(attributor.score([original, step.text]))
        source = author.get(first.label or "", "")
        drafts = self._search.options(Draft(original, source, author[target], step.text), _TRIED)
        edits = {draft.text: draft.operators[-1] for draft in drafts}
        readings = readings_of(attributor.score(list(edits))) if edits else []
        options = [
            Option(
                _after(step, text, edit), reading, reading.probabilities[target] - now.probabilities[target]
            )
            for (text, edit), reading in zip(edits.items(), readings, strict=True)
        ]
        helpful = (option for option in options if option.gain > 0 and option.reading.label is not None)
        return sorted(helpful, key=lambda option: -option.gain)

    def walk(self, attributor: Attributor, step: Step, target: str) -> Iterator[Step]:
        """Take the best edit again and again, until `attributor` names `target` or no edit helps."""
        with progress.step(f"Editing towards {target}") as advance:
            for _ in range(_MOST_STEPS):
                options = self.options(attributor, step, target)
                if not options:
                    return
                yield (step := options[0].step)
                advance(1)
                if options[0].reading.label == target:
                    return


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    return next(
        (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )


def _after(step: Step, text: str, edit: str) -> Step:
    head = _shared(step.text, text)
    tail = _shared(step.text[head:][::-1], text[head:][::-1])
    start = text.rfind(" ", 0, max(head - _CONTEXT, 0)) + 1
    cut = max(tail - 4 * _CONTEXT, 0)
    diff = word_diff(step.text[start : len(step.text) - cut], text[start : len(text) - cut])
    return Step(text, step, edit.partition(": ")[0], diff)
