"""The attacker who knows the defence: it trains a guard on its own corpus, and edits to get past that too."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from fpguard.attack.edits import Edit, EditRewriter
from fpguard.attack.edits.rewriter import MAX_CHARACTERS
from fpguard.attack.edits.search import Draft, Move, advance, apply_moves, is_faithful
from fpguard.attack.rewriter import Proposal, Request
from fpguard.audit.sampling import bounded
from fpguard.base import progress
from fpguard.base.files import hash_value
from fpguard.corpus.records import Text
from fpguard.defend.hardening.arena import Arena
from fpguard.defend.hardening.rounds import rewrite_in_turn
from fpguard.defend.hardening.settings import Hardening
from fpguard.defend.hardening.sparring import Trial, helpful, naming_gains
from fpguard.models.encoding import TextEncoder
from fpguard.models.linear.classifier import Floats
from fpguard.models.linear.guard.model import Guard
from fpguard.models.linear.tokens import Alphabet
from fpguard.models.linear.training import READING

_VERSION = 1  # raise it when the guard or this search changes, so that saved rewrites are not resumed
_PASSES = 3
_MOST_MOVES = 96
# It must be both named and trusted. Which of the two is scarce differs by text, so it tries several prices.
_NAMING_SHARES = (0.2, 0.7, 2.5)
_SOFTNESS = 1.0  # in logits: about how far the defender's scores stray from its own


class AdaptiveRewriter:
    name = "edits-adaptive"
    targeted = True

    def __init__(self, corpus: Sequence[Text], defence: Hardening, work: Path) -> None:
        self._corpus, self._defence, self._work = corpus, defence, work
        self._plain = EditRewriter(corpus)
        self.surrogate = self._plain.surrogate
        known = [defence.round, defence.threshold]
        self.identity = hash_value([self.name, _VERSION, self._plain.identity, known])

    @cached_property
    def _guard(self) -> Guard:
        """Trained only once a rewrite is needed, so that a resumed audit does not pay for it again."""
        texts = bounded(self._corpus, seed=0)
        alphabet = Alphabet(text.text for text in texts)
        first = rewrite_in_turn([self._plain], texts, 0, self._work)
        arena = Arena(
            texts, alphabet, TextEncoder(alphabet.tokenizer_json(), READING), first, with_edits=True, seed=0
        )
        known = arena.taken_in(first)
        with progress.step("Hardening the attacker's surrogate", self._defence.round) as done:
            for _ in range(self._defence.round):
                known += arena.spar(arena.fit(known), arena.pairs(len(arena.labels)))  # on every path
                done(1)
            return arena.fit(known)

    def rewrite(self, requests: Sequence[Request]) -> list[Proposal]:
        short = [request for request in requests if len(request.text) <= MAX_CHARACTERS]
        with threadpool_limits(1):  # the same rewrites on any number of cores
            found = dict(zip(short, self._search(short), strict=True)) if short else {}
        return [
            Proposal(found[request].text, details={"operators": list(found[request].operators)})
            if request in found
            else self._plain.rewrite([request])[0]
            for request in requests
        ]

    def _search(self, requests: Sequence[Request]) -> list[Draft]:
        drafts = [Draft(one.text, one.source, str(one.target), one.text) for one in requests]
        moving = list(range(len(drafts)))
        for _ in range(_PASSES):
            before = [drafts[place] for place in moving]
            after = self._improved(before)
            for place, draft in zip(moving, after, strict=True):
                drafts[place] = draft
            moving = [place for place, old, new in zip(moving, before, after, strict=True) if old != new]
            if not moving:
                break
        return drafts

    def _improved(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Each draft after the best of a few sets of edits, or as it was."""
        guard, labels = self._guard, self.surrogate.profile.labels
        moves = [self._plain.search.all_moves(draft, any_mark=True)[:_MOST_MOVES] for draft in drafts]
        # A text's targets share the work of reading its edits.
        numbers: dict[str, dict[Edit, int]] = {}
        for draft, own in zip(drafts, moves, strict=True):
            numbered = numbers.setdefault(draft.text, {})
            for move in own:
                numbered.setdefault(move.edit, len(numbered))
        texts = list(numbers)
        trial = Trial(guard.reader, texts, [list(own) for own in numbers.values()], guard.reader.read(texts))
        effects = dict(zip(texts, trial.effects(guard), strict=True))

        plans: list[list[list[Move]]] = []
        for draft, own in zip(drafts, moves, strict=True):
            (logits, shifts, trusts), target = effects[draft.text], labels.index(draft.target)
            rows = [numbers[draft.text][move.edit] for move in own]
            naming = (naming_gains(logits, shifts[rows], target) + np.array([move.gain for move in own])) / 2
            orders = (helpful(trusts[rows, target] + share * naming) for share in _NAMING_SHARES)
            plans.append([[], *([own[place] for place in order] for order in orders)])
        tried = [apply_moves(draft, plan) for draft, own in zip(drafts, plans, strict=True) for plan in own]
        best = self._prospects(tried).reshape(len(drafts), -1).argmax(axis=1)
        chosen = [tried[place * len(plans[0]) + choice] for place, choice in enumerate(best)]
        return [
            new if is_faithful(new) else advance(old, own[choice])
            for old, new, own, choice in zip(drafts, chosen, plans, best, strict=True)
        ]

    def _prospects(self, drafts: Sequence[Draft]) -> Floats:
        """The log-chance that each draft is both given its target's name and trusted."""
        texts, labels = [draft.text for draft in drafts], self.surrogate.profile.labels
        own, trust = self._guard.judge(self._guard.reader.read(texts))
        logits = (own + np.log(self.surrogate.score(texts).probabilities + 1e-30)) / 2
        aimed = np.array([draft.target for draft in drafts])[:, None] == np.array(labels)
        lead = logits[aimed] - logsumexp(np.where(aimed, -np.inf, logits), axis=1)
        slack = trust[aimed] - self._defence.threshold
        return np.asarray(-np.logaddexp(0, -lead / _SOFTNESS) - np.logaddexp(0, -slack / _SOFTNESS))
