"""A run beside its baseline, paired example by example."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fpguard.audit.decision import Check, Status
from fpguard.audit.evidence import Evidence
from fpguard.audit.intervals import Rate
from fpguard.audit.rows import Rows
from fpguard.audit.trials import Attempts, Readings
from fpguard.audit.wording import in_points, listed, percent
from fpguard.base.errors import InputError

_MIN_SHARED = 0.9  # two audits of one file may drop different stray texts


def regression_checks(
    new: Evidence, baseline: Sequence[Evidence], limit: float, faithful_only: bool
) -> Iterator[Check]:
    old = _counterpart(new, baseline)
    shared = _shared_attacks(new.rows, old.rows)
    if faithful_only and new.rows.manifest.scorer.name != old.rows.manifest.scorer.name:
        raise InputError("The baseline has another faithfulness scorer. Audit both models the same way.")
    yield _asr_check(new, _under(old, shared), shared, limit)
    now, then = paired(new.rows, new.clean, old.rows, old.clean)
    change = now.change(then.correct, now.correct)
    yield new.check("accuracy regression", Status.at_least(change, -limit), _against(change, limit))


def _asr_check(new: Evidence, old: Evidence, shared: Sequence[str], limit: float) -> Check:
    """A pass must hold under every attack that the run met, and a fail under those that both met.

    They differ for a hardened attributor, whose audit adds attacks. The baseline might do as badly on those.
    """

    def rise_of(evidence: Evidence) -> tuple[Rate, float]:
        now, then = paired(new.rows, evidence.transfer.worst_case(), old.rows, old.transfer.worst_case())
        return now.change(then.success, now.success), now.share(then.success)

    rise, before = rise_of(new)
    status, detail = Status.at_most(rise, limit), _against(rise, limit)
    if added := [name for name in new.rows.attacks if name not in shared]:
        detail += f" That counts {listed(added)}, which the baseline did not meet."
        if status is not Status.PASS:
            alike, _ = rise_of(_under(new, shared))
            detail += f" Under {listed(shared)} alone it is {in_points(alike)}."
            if Status.at_most(alike, limit) is not Status.FAIL:
                status = Status.INCONCLUSIVE
                detail += " To compare them under every attack, name both attributors in one audit."
    return new.unless_doubtful(new.check("ASR regression", status, detail), before + limit)


def _against(change: Rate, limit: float) -> str:
    return f"{in_points(change)} from the baseline; the limit is {percent(limit).removesuffix('%')}."


def _under(evidence: Evidence, attacks: Sequence[str]) -> Evidence:
    codes = [evidence.rows.attacks.index(name) for name in attacks]
    return evidence.only(lambda trials: np.isin(trials.attack, codes))


def _counterpart(new: Evidence, baseline: Sequence[Evidence]) -> Evidence:
    """The baseline's only evaluator, or that of the same name, or one with the same unhardened self."""
    named, origin = [old for old in baseline if old.info.name == new.info.name], new.info.hardened_from
    # An earlier hardening comes first: beside the unhardened one, even a far weaker guard would pass.
    hardened = [old for old in baseline if origin and old.info.hardened_from == origin]
    former = [old for old in baseline if old.info.identity == origin]
    if found := baseline if len(baseline) == 1 else named or hardened or former:
        return found[0]
    raise InputError(
        f"Evaluators are paired by name, and the baseline has no {new.info.name}. "
        f"It has {', '.join(baseline[0].rows.evaluators)}."
    )


def _shared_attacks(new: Rows, old: Rows) -> list[str]:
    """The attacks that both runs met. A baseline that met a stronger attacker would hide a regression."""

    def tuning(rows: Rows) -> dict[str, Any]:
        return {
            key: value for key, value in rows.manifest.settings.get("attack", {}).items() if key != "method"
        }

    met = {(attack.name, attack.outside) for attack in new.manifest.attacks}
    shared = [attack.name for attack in old.manifest.attacks if (attack.name, attack.outside) in met]
    # An attack that adapted to the baseline's own defence says nothing of another attributor.
    if lacking := [one.name for one in old.manifest.attacks if one.name not in shared and not one.adaptive]:
        raise InputError(
            f"The baseline was audited with other attacks: this run lacks {listed(lacking)}. "
            "Repeat this run's audit, with a --method or --rewrites for each of the baseline's attacks."
        )
    for what, now, then in (
        ("attack settings", tuning(new), tuning(old)),
        ("attacker's texts", new.manifest.inputs.get("corpus"), old.manifest.inputs.get("corpus")),
        ("outside rewrites", new.manifest.inputs.get("rewrites"), old.manifest.inputs.get("rewrites")),
    ):
        if now != then:
            raise InputError(f"The baseline was audited with other {what}. Audit both models the same way.")
    return shared


def paired[Part: (Attempts, Readings)](
    new_rows: Rows, new: Part, old_rows: Rows, old: Part
) -> tuple[Part, Part]:
    now, then = _positions(new_rows, new), _positions(old_rows, old)
    shared = [key for key in now if key in then]
    if not shared or len(shared) < _MIN_SHARED * max(len(now), len(then)):
        raise InputError(
            f"The baseline was audited on other texts or targets: it shares {len(shared)} of this run's "
            f"{len(now)} examples, and has {len(then)}. Audit both models on the same texts."
        )
    here, there = (np.array([positions[key] for key in shared]) for positions in (now, then))
    return new.where(here), old.where(there)


def _positions(rows: Rows, trials: Attempts | Readings) -> dict[Any, int]:
    columns = [rows.texts[name].take(trials.text).to_pylist() for name in ("doc_id", "author", "text")]
    if isinstance(trials, Attempts):
        columns.append([rows.names[target] for target in trials.target])
    return {key: position for position, key in enumerate(zip(*columns, strict=True))}
