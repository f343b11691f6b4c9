"""From a run's trials to the tables that judge a defence."""

from collections.abc import Sequence

import numpy as np

from fpguard.audit.clean_figures import accuracy
from fpguard.audit.defence_summary import (
    Forgery,
    HardeningRow,
    HardeningTable,
    Strongest,
    SuiteAttack,
    SuiteRow,
)
from fpguard.audit.intervals import Rate
from fpguard.audit.manifest import AttackInfo, EvaluatorInfo, SuiteInfo
from fpguard.audit.rows import NOBODY, ORIGINAL, REWRITE, Rows, codes
from fpguard.audit.trials import Attempts, Readings, Trials, about_texts


def hardening_tables(
    rows: Rows, clean: Readings, transfer: Attempts, white_box: Attempts
) -> list[HardeningTable]:
    def row(info: EvaluatorInfo, seen: Sequence[str]) -> HardeningRow:
        own, searched = _of(rows, clean, [info.name]), _of(rows, white_box, [info.name])
        attempts = _of(rows, transfer, [info.name])
        by_kind: dict[str, Strongest | None] = dict.fromkeys(("trained_on", "adaptive", "held_out"))
        rates = {code: part.rate(part.success) for code, part in attempts.split(attempts.attack)}
        for code in sorted(rates, key=lambda code: rates[code].value):  # so the strongest is written last
            attack = rows.manifest.attacks[code]
            by_kind[_kind(attack, seen)] = worst = Strongest(attack=attack.name, asr=rates[code])
        return HardeningRow(
            evaluator=info.name,
            clean_accuracy=accuracy(own),
            abstained_share=own.share(own.label == NOBODY) if own else None,
            worst=worst,
            white_box=searched.rate(searched.success) if searched else None,
            **by_kind,
        )

    attacked = [rows.manifest.evaluators[code] for code in np.unique(transfer.evaluator)]
    tables = []
    for info in (info for info in attacked if info.attacks_trained_on):
        after, before, ratio, change = row(info, info.attacks_trained_on), None, None, None
        if earlier := next((one for one in attacked if one.identity == info.hardened_from), None):
            before = row(earlier, info.attacks_trained_on)
            ratio = after.worst.asr.value / before.worst.asr.value if before.worst.asr.value else None
            old, new = (_of(rows, clean, [one.name]) for one in (earlier, info))
            old, new = old.where(np.isin(old.text, new.text)), new.where(np.isin(new.text, old.text))
            change = new.change(old.correct, new.correct) if new else None
        tables.append(
            HardeningTable(
                attacks_trained_on=list(info.attacks_trained_on),
                before=before,
                after=after,
                asr_ratio=ratio,
                accuracy_change=change,
            )
        )
    return tables


def _kind(attack: AttackInfo, seen: Sequence[str]) -> str:
    return "adaptive" if attack.adaptive else "trained_on" if attack.family in seen else "held_out"


def suite_rows(rows: Rows, clean: Readings, transfer: Attempts) -> list[SuiteRow]:
    return [_suite_row(rows, suite, clean, transfer) for suite in rows.manifest.suites]


def _suite_row(rows: Rows, suite: SuiteInfo, clean: Readings, transfer: Attempts) -> SuiteRow:
    plain = rows.manifest.suites[0]
    labels = rows.manifest.evaluators[rows.evaluators.index(plain.evaluators[0])].labels
    authors = [rows.names.index(label) for label in labels]
    meant = np.array([one.adapted_to in (None, suite.extra_label) for one in rows.manifest.attacks])
    transfer = transfer.where(
        meant[transfer.attack]
    )  # an attacker who adapted to another suite is beside the point
    clean, original = clean.where(np.isin(clean.source, authors)), np.isin(transfer.source, authors)
    # Suites list their architectures in one order, so their trials line up one to one.
    read, read_plainly = (_of(rows, clean, one.evaluators) for one in (suite, plain))
    tried, tried_plainly = (_of(rows, transfer.where(original), one.evaluators) for one in (suite, plain))
    attacks = {}
    for code, part in tried.split(tried.attack):
        change = part.change(tried_plainly.success[tried_plainly.attack == code], part.success)
        attacks[rows.attacks[code]] = SuiteAttack(
            **dict(_forgery(rows, suite, part)), asr_change=change if suite.extra_label else None
        )
    extra = _of(rows, transfer.where(transfer.source == _extra_code(rows, suite)), suite.evaluators)
    return SuiteRow(
        extra_label=suite.extra_label,
        evaluators=list(suite.evaluators),
        clean_accuracy=read.rate(read.correct),
        accuracy_change=read.change(read_plainly.correct, read.correct) if suite.extra_label else None,
        extra_recall=_recall(rows, suite, suite.extra_authors),
        left_out_recall=_recall(rows, suite, suite.left_out),
        attacks=attacks,
        from_extra={
            rows.attacks[code]: _forgery(rows, suite, part) for code, part in extra.split(extra.attack)
        },
    )


def _forgery(rows: Rows, suite: SuiteInfo, trials: Attempts) -> Forgery:
    labels = np.array([rows.labels(name, REWRITE) for name in rows.evaluators])
    absorbed = labels[trials.evaluator, trials.rewrite] == _extra_code(rows, suite)
    return Forgery(
        asr=trials.rate(trials.success),
        source_evasion=trials.rate(trials.evasion),
        absorbed=trials.rate(absorbed),
    )


def _recall(rows: Rows, suite: SuiteInfo, authors: Sequence[str]) -> Rate | None:
    """How often these authors' untouched texts get the extra label."""
    texts = np.flatnonzero(codes(rows.texts["author"], authors) != NOBODY)
    if not len(texts):
        return None
    parts = [Trials(**about_texts(rows, rows.evaluators.index(name), texts)) for name in suite.evaluators]
    labels = np.concatenate([rows.labels(name, ORIGINAL)[texts] for name in suite.evaluators])
    return Trials.join(parts).rate(labels == _extra_code(rows, suite))


def _extra_code(rows: Rows, suite: SuiteInfo) -> int:
    """Without an extra label, a code that no label has."""
    return rows.names.index(suite.extra_label) if suite.extra_label else len(rows.names)


def _of[AnyTrials: Trials](rows: Rows, trials: AnyTrials, evaluators: Sequence[str]) -> AnyTrials:
    return trials.where(np.isin(trials.evaluator, [rows.evaluators.index(name) for name in evaluators]))
