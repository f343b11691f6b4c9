"""The search that is led by the ensemble's weights alone, and the steps that any search is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from fpguard.attack.edits.edit import Edit, apply_edits, compatible
from fpguard.attack.edits.guide import Guide
from fpguard.attack.edits.inventory import STAGES, Inventory, Stage
from fpguard.attack.surrogate import Ensemble, Floats
from fpguard.models.attributor import softmax
from fpguard.models.faithfulness.facts import keeps_facts

_PASSES: tuple[Stage, ...] = ("structure", "structure", *STAGES)  # a long sentence may need three cuts
_LEAST_GAIN = 0.01  # in logits; an edit that gains less is only a risk
_RIVALRY = 0.5  # how much more a likely rival counts than an unlikely one
_MOST_REPAIRS = 12  # calls to the fact guard, to find the edits of a stage that it objects to


@dataclass(frozen=True)
class Draft:
    """A rewrite on its way."""

    original: str
    source: str
    target: str
    text: str
    operators: tuple[str, ...] = ()


class Move(NamedTuple):
    edit: Edit
    gain: float  # as the ensemble predicts it
    kind: str  # SUPPRESS, INJECT or RESTRUCTURE


Chooser = Callable[[Draft, Stage], Sequence[Move]]  # the moves worth making, the best first


class Search:
    def __init__(self, inventory: Inventory, ensemble: Ensemble) -> None:
        self._inventory = inventory
        self._ensemble = ensemble
        self._guide = Guide(ensemble)
        # A text's targets share this work.
        self._weighed = lru_cache(maxsize=256)(self._weigh)
        self.standing = lru_cache(maxsize=64)(self._logits)

    def __reduce__(self) -> tuple[type, tuple[Inventory, Ensemble]]:
        return Search, (self._inventory, self._ensemble)  # a helper process starts with empty caches

    def moves(self, draft: Draft, stage: Stage, standing: Floats, *, any_mark: bool = False) -> list[Move]:
        """A stage's edits, the most promising first. `standing` is the ensemble's logits for the text.

        Edits that bring in a mark which the target does not write are left out, unless `any_mark`.
        """
        edits, shifts = self._weighed(draft.text, stage)
        if not edits:
            return []
        labels = self._ensemble.profile.labels
        target = labels.index(draft.target)
        rivals = softmax(np.where(np.arange(len(labels)) == target, -np.inf, _RIVALRY * standing)[None])[0]
        gains = shifts[:, target] - shifts @ rivals
        lost = -shifts[:, labels.index(draft.source)] if draft.source in labels else np.zeros(len(edits))
        kinds = np.where(lost > shifts[:, target], "SUPPRESS", "INJECT").tolist()
        moves = [
            Move(edit, gain, "RESTRUCTURE" if stage == "structure" else kind)
            for edit, gain, kind in zip(edits, gains.tolist(), kinds, strict=True)
            if any_mark or self._inventory.writes(draft.target, edit.mark)
        ]
        return sorted(moves, key=lambda move: -move.gain)

    def all_moves(self, draft: Draft, *, any_mark: bool = False) -> list[Move]:
        """The edits of every stage, the most promising first."""
        standing = self.standing(draft.text)
        moves = [move for stage in STAGES for move in self.moves(draft, stage, standing, any_mark=any_mark)]
        return sorted(moves, key=lambda move: -move.gain)

    def options(self, draft: Draft, count: int) -> list[Draft]:
        """`draft` after each of the `count` most promising single edits that keep the facts."""
        singles = (advance(draft, [move]) for move in self.all_moves(draft))
        return list(islice((single for single in singles if single.text != draft.text), count))

    def guided(self, draft: Draft) -> Draft:
        """Take every edit that helps, long after the target has won: only a wide margin transfers."""
        before = self.standing(draft.text)

        def helpful(current: Draft, stage: Stage) -> list[Move]:
            return [move for move in self.moves(current, stage, before) if move.gain > _LEAST_GAIN]

        result = sweep(draft, helpful)
        chances = softmax(np.array([before, self.standing(result.text)]))
        old, new = chances[:, self._ensemble.profile.labels.index(draft.target)]
        return result if new > old else draft

    def _logits(self, text: str) -> Floats:
        return np.asarray(self._ensemble.logits([text])[0])

    def _weigh(self, text: str, stage: Stage) -> tuple[list[Edit], Floats]:
        edits = self._inventory.edits(text, stage)
        return edits, self._guide.effects(text, edits)


def sweep(draft: Draft, choose: Chooser) -> Draft:
    """Make the chosen moves of each stage in turn, keeping the facts."""
    # The guard seldom objects, so it reads each step only after it has refused the whole.
    hopeful = _sweep(draft, choose, apply_moves)
    return hopeful if is_faithful(hopeful) else _sweep(draft, choose, advance)


def _sweep(draft: Draft, choose: Chooser, step: Callable[[Draft, Sequence[Move]], Draft]) -> Draft:
    settled = None
    for stage in _PASSES:
        if settled != (stage, draft.text):
            settled = stage, draft.text
            draft = step(draft, choose(draft, stage))
    return draft


def advance(draft: Draft, moves: Sequence[Move]) -> Draft:
    """Apply as many of `moves` as go together and keep the facts, preferring the earlier ones."""
    together = set(compatible(draft.text, [move.edit for move in moves]))
    kept: list[Move] = []
    suspects = [[move for move in moves if move.edit in together]]
    for _ in range(_MOST_REPAIRS):
        if not suspects:
            break
        group = suspects.pop()
        if is_faithful(apply_moves(draft, kept + group)):
            kept += group
        elif half := len(group) // 2:
            suspects += [group[half:], group[:half]]
    return apply_moves(draft, kept)


def apply_moves(draft: Draft, moves: Sequence[Move]) -> Draft:
    """Like `advance`, without asking the fact guard."""
    kinds = {move.edit: move.kind for move in moves}
    edits = compatible(draft.text, kinds)
    applied = (f"{kinds[edit]} {edit.describe(draft.text)}" for edit in edits)
    return replace(draft, text=apply_edits(draft.text, edits), operators=(*draft.operators, *applied))


def is_faithful(draft: Draft) -> bool:
    return draft.text == draft.original or _keeps_facts(draft.original, draft.text)


_keeps_facts = lru_cache(maxsize=256)(keeps_facts)
