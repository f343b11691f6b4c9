"""The attacker's side of an audit: what it knows, and the rewrites that it makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fpguard.attack.edits import EditRewriter
from fpguard.attack.methods import AttackSettings, build_rewriters
from fpguard.attack.rewriter import Proposal, Request, Rewriter, surrogate_of
from fpguard.attack.runner import check_corpus, rewrite_texts, round_name
from fpguard.attack.unicode import UnicodeRewriter
from fpguard.audit.checks import SelfChecks, require_held_out, require_labels, require_other_model
from fpguard.audit.evaluator import Evaluator
from fpguard.audit.manifest import WHITE_BOX, AttackInfo, Notice, SuiteInfo
from fpguard.audit.white_box import search_white_box
from fpguard.base.errors import InputError
from fpguard.corpus.overlap import TrainingRecord
from fpguard.corpus.records import Rewrite, Text, authors_of
from fpguard.corpus.split import split_texts
from fpguard.models.attributor import Profile
from fpguard.workflows.audit_inputs import AuditSettings, Inputs


class Adapted:
    """A rewriter whose attacker knew the defence, under a name that says so."""

    def __init__(self, rewriter: Rewriter, name: str, extra_label: str | None = None) -> None:
        self.name, self.extra_label = name, extra_label
        self.targeted, self.identity, self.surrogate = (
            rewriter.targeted,
            rewriter.identity,
            surrogate_of(rewriter),
        )
        self._rewriter = rewriter

    def rewrite(self, requests: Sequence[Request]) -> list[Proposal]:
        return self._rewriter.rewrite(requests)


@dataclass
class Attacker:
    """It never sees an evaluator, except in `white_box`, whose results are kept apart."""

    corpus: Sequence[Text] | None
    targets: Sequence[str]
    settings: AuditSettings
    rewriters: list[Rewriter]
    work: Path  # what it makes here is kept for the next audit
    suites: Sequence[SuiteInfo] = ()

    @property
    def attack(self) -> AttackSettings:
        return (self.settings.attack or AttackSettings()).seeded(self.settings.seed)

    def prepare(self, texts: list[Text], evaluators: Sequence[Evaluator], checks: SelfChecks) -> list[Text]:
        """Build the rewriters. Returns the texts that the attacker has never seen."""
        profiles, learned = [evaluator.profile for evaluator in evaluators], None
        if self.corpus is not None:
            check_corpus(self.corpus, self.targets)
            learned = TrainingRecord.of(self.corpus)
            require_held_out(profiles, "the attacker's surrogate", learned)
            texts = checks.unseen_by("the attacker's surrogate", learned, texts)
            self.rewriters += self.build(self.corpus, profiles)
        elif unadapted := [profile.name for profile in profiles if profile.hardening]:
            message = f"{unadapted[0]} is hardened, and no attacker adapted to it: that needs --corpus."
            checks.note(Notice(kind="unchecked", message=message))
        surrogates = {one.profile.identity: one for one in map(surrogate_of, self.rewriters) if one}
        for surrogate in surrogates.values():
            require_other_model(evaluators, surrogate)
            name, training = f"the surrogate {surrogate.profile.name}", surrogate.profile.training
            if learned is None or training != learned:
                require_held_out(profiles, name, training)
                texts = checks.unseen_by(name, training, texts)
        return texts

    def build(self, corpus: Sequence[Text], evaluators: Sequence[Profile]) -> list[Rewriter]:
        asked = build_rewriters(self.attack, corpus) if self.settings.attack or not self.rewriters else []
        hardened = [profile for profile in evaluators if profile.hardening]
        if not hardened:
            return asked
        # A defence counts only against an attacker who knows it, and against attacks that it has not met.
        from fpguard.defend.hardening.adaptive import AdaptiveRewriter
        from fpguard.defend.hardening.settings import Hardening

        names = {rewriter.name for rewriter in (*self.rewriters, *asked)}
        if UnicodeRewriter.name not in names and not self.settings.attack:
            asked.append(UnicodeRewriter(corpus))
        defences = [Hardening.parse(one.hardening, f"The manifest of {one.name}") for one in hardened]
        attackers = [AdaptiveRewriter(corpus, defence, self.work) for defence in defences]
        distinct = {attacker.identity: attacker for attacker in attackers}.values()
        return asked + [
            Adapted(attacker, attacker.name + (f"-{number}" if number > 1 else ""))
            for number, attacker in enumerate(distinct, 1)
        ]

    def describe(self) -> list[AttackInfo]:
        rounds = self.attack.rounds
        attacks = [
            AttackInfo(
                name=round_name(rewriter.name, number),
                outside=False,
                identity=rewriter.identity,
                round=number if rounds > 1 else None,
                surrogate_arch=surrogate.profile.arch if (surrogate := surrogate_of(rewriter)) else None,
                adaptive=isinstance(rewriter, Adapted),
                adapted_to=rewriter.extra_label if isinstance(rewriter, Adapted) else None,
            )
            for rewriter in self.rewriters
            for number in range(1, rounds + 1)
        ]
        if len({WHITE_BOX, *(attack.name for attack in attacks)}) <= len(attacks):
            raise InputError(f"Each rewriter needs a name of its own, other than {WHITE_BOX}.")
        return attacks

    def transfer(self, texts: Sequence[Text]) -> list[Rewrite]:
        return [
            rewrite
            for rewriter in self.rewriters
            for rewrite in rewrite_texts(
                rewriter,
                self.sources(rewriter, texts),
                self.targets,
                folder=self.work,
                rounds=self.attack.rounds,
            )
        ]

    def sources(self, rewriter: Rewriter, texts: Sequence[Text]) -> Sequence[Text]:
        return texts

    def white_box(self, texts: Sequence[Text], evaluators: Sequence[Evaluator]) -> dict[str, list[Rewrite]]:
        local = [evaluator for evaluator in evaluators if evaluator.profile.searchable]
        if self.corpus is None or not local:
            return {}
        edits = (rewriter for rewriter in self.rewriters if isinstance(rewriter, EditRewriter))
        search = next(edits, None) or EditRewriter(self.corpus)
        budget, seed = self.settings.white_box_queries, self.settings.seed
        return {
            one.profile.name: search_white_box(search, one, texts, self.targets, budget=budget, seed=seed)
            for one in local
        }


SetUp = Callable[[list[Text], Sequence[Evaluator], SelfChecks, Path], tuple[Attacker, list[Text]]]


def set_up_attacker(
    inputs: Inputs,
    rewriters: Sequence[Rewriter],
    texts: list[Text],
    evaluators: Sequence[Evaluator],
    checks: SelfChecks,
    work: Path,
) -> tuple[Attacker, list[Text]]:
    """The attacker, and the texts that are left to test on once it has its corpus."""
    settings, corpus = inputs.settings, inputs.corpus
    if corpus is not None:
        corpus = checks.usable_texts(corpus, "attacker's texts")
    elif not inputs.rewrites and not rewriters:
        parts = split_texts(texts, {"attacker": 0.5, "test": 0.5}, settings.seed, inputs.documents)
        corpus, texts = parts["attacker"], parts["test"]
    elif settings.attack or (inputs.targets and not rewriters):
        raise InputError("Without --corpus the audit runs no attack of its own. Drop the attack's options.")
    if settings.white_box_queries and not (corpus and any(one.profile.searchable for one in evaluators)):
        raise InputError("--white-box-queries has no effect: that search needs a corpus and a local model.")

    targets = (inputs.targets or authors_of(corpus or texts)) if corpus or rewriters else []
    for evaluator in evaluators:
        require_labels(evaluator.profile, targets, "Rename them with --label-map, or choose with --target.")
    return Attacker(corpus, targets, settings, list(rewriters), work), texts
