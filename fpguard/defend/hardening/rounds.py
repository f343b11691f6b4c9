"""The loop: attack the current guard, fit it again, and see on dev documents whether that helped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fpguard.attack.edits import EditRewriter
from fpguard.attack.methods import METHODS, AttackSettings, build_rewriters
from fpguard.attack.rewriter import Rewriter
from fpguard.attack.runner import rewrite_each
from fpguard.base import progress
from fpguard.base.files import hash_value
from fpguard.corpus.records import Rewrite, Text, authors_of
from fpguard.defend.hardening.arena import Arena, Flags, Forgeries
from fpguard.models.attributor import Profile, Scores, softmax
from fpguard.models.linear.guard.model import Guard

_TARGETS_A_ROUND = 4  # for each text. All of them would make the cost grow with the square of the authors
# Rounds are compared with each guard refusing this share of the genuine texts that it names.
_DEV_DOUBT = 0.05

Attack = Callable[[int, Guard], list[Forgeries]]  # what a round's attackers make of a guard


@dataclass(frozen=True)
class Round:
    number: int
    forgeries: list[Forgeries]  # all that its guard was fitted to
    dev_asr: float  # of the strongest attack so far, those made against this very guard included


def rewrite_in_turn(
    rewriters: Sequence[Rewriter], texts: Sequence[Text], turn: int, work: Path
) -> list[Rewrite]:
    """Each text towards one other author, and towards the next in the next `turn`."""
    authors, jobs = authors_of(texts), []
    for text in texts:
        others = [author for author in authors if author != text.author]
        jobs.append((text, others[(int(hash_value([text.doc_id, text.author]), 16) + turn) % len(others)]))
    return [
        one if rewriter.targeted else replace(one, target=None)
        for rewriter in rewriters
        for one in rewrite_each(rewriter, jobs, work)
    ]


def attack_with(settings: AttackSettings, rewriters: Sequence[Rewriter], arena: Arena, work: Path) -> Attack:
    """Edits are made against the guard itself, and a method that asks a surrogate asks the guard."""
    others = {
        name: one for name, one in zip(settings.method, rewriters, strict=True) if name != EditRewriter.name
    }
    asking = tuple(name for name in others if "surrogate" in METHODS[name].uses)

    def attack(turn: int, guard: Guard) -> list[Forgeries]:
        chosen = settings.model_copy(update={"method": asking})
        current = build_rewriters(chosen, arena.texts, _Surrogate(guard, arena.labels))
        current += [one for name, one in others.items() if name not in asking]
        sparred = arena.spar(guard, arena.pairs(_TARGETS_A_ROUND, turn))
        return sparred + arena.taken_in(rewrite_in_turn(current, arena.texts, turn, work))

    return attack


def play(arena: Arena, first: list[Forgeries], attack: Attack, dev: Flags, rounds: int) -> list[Round]:
    """Round 0 learns from `first`, and each later one also from the attacks on the guard before it."""
    played, known = [], first
    with progress.step("Attacking and retraining", rounds + 1) as advance:
        for number in range(rounds + 1):
            guard = arena.fit(known, ~dev)
            fresh = attack(number + 1, guard)
            played.append(Round(number, known, _dev_asr(arena, guard, known + fresh, dev)))
            advance(1)
            if not fresh:  # only imported rewrites, which no round changes
                break
            known = known + fresh
    return played


def _dev_asr(arena: Arena, guard: Guard, forgeries: Sequence[Forgeries], dev: Flags) -> float:
    def trust_if_named(one: Forgeries) -> np.ndarray:
        rows = np.flatnonzero(dev[one.texts.origin])
        logits, trust = guard.judge(one.texts.rows(rows))
        return np.where(
            logits.argmax(axis=1) == one.targets[rows], trust[np.arange(len(rows)), one.targets[rows]], np.nan
        )

    genuine = trust_if_named(Forgeries(arena.genuine, arena.truth))
    threshold = -np.inf if np.isnan(genuine).all() else np.nanquantile(genuine, _DEV_DOUBT)
    return max(
        (float(np.mean(one >= threshold)) for one in map(trust_if_named, forgeries) if len(one)), default=0.0
    )


class _Surrogate:
    """A guard as an attributor that marks an author down as far as it suspects a forgery."""

    def __init__(self, guard: Guard, labels: Sequence[str]) -> None:
        self._guard = guard
        self.profile = Profile("the guard", tuple(labels), hash_value(guard.bias.tolist()))

    def score(self, texts: Sequence[str]) -> Scores:
        logits = np.zeros((0, len(self.profile.labels)))
        if texts:
            own, trust = self._guard.judge(self._guard.reader.read(texts))
            logits = (own - np.logaddexp(0, -trust)).astype(np.float64)
        return Scores(self.profile.labels, softmax(logits), np.zeros(len(texts), bool))
