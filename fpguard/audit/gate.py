"""Hold a run to limits. A pass needs the whole interval inside the limit, on evidence that is sound."""

from collections.abc import Iterator, Sequence

import numpy as np

from fpguard.audit.decision import Check, Decision, Status
from fpguard.audit.evidence import Evidence
from fpguard.audit.policy import Limits
from fpguard.audit.regression import regression_checks
from fpguard.audit.rows import Rows
from fpguard.audit.trials import Attempts, Flags
from fpguard.audit.wording import listed, percent, with_interval
from fpguard.base.errors import InputError
from fpguard.corpus.cells import label_key


def require_limits(limits: Limits, has_baseline: bool) -> None:
    if not limits.limits_asr and not limits.min_clean_accuracy:
        raise InputError("There is no limit to gate on. Give --max-asr, or a --policy that sets one.")
    if has_baseline != (limits.max_regression is not None):
        raise InputError("`baseline` and `max_regression` go together. Set both, or neither.")


def decide(rows: Rows, limits: Limits, baseline: Rows | None = None) -> Decision:
    require_limits(limits, baseline is not None)
    evaluators = Evidence.of(rows, limits.faithful_only)
    earlier = Evidence.of(baseline, limits.faithful_only) if baseline else []
    checks: list[Check] = []
    for evidence in evaluators:
        checks += _overall(evidence, limits)
        if limits.max_regression is not None:
            checks += regression_checks(evidence, earlier, limits.max_regression, limits.faithful_only)
    for target, limit in limits.max_target_asr.items():
        checks += _on_paths(evaluators, None, target, limit)
    for source, by_target in limits.max_path_asr.items():
        for target, limit in by_target.items():
            checks += _on_paths(evaluators, source, target, limit)
    checks += (check for evidence in evaluators for check in evidence.soundness())
    checks.sort(key=lambda check: rows.evaluators.index(check.evaluator))
    cautions = [caution for evidence in evaluators for caution in _cautions(evidence, limits)]
    cautions += (notice.message for notice in rows.manifest.notices if notice.kind != "dropped")
    return Decision(tuple(checks), _threat_model(rows, limits), tuple(dict.fromkeys(cautions)))


def _overall(evidence: Evidence, limits: Limits) -> Iterator[Check]:
    if limits.max_asr is not None:
        yield evidence.asr_at_most("ASR", limits.max_asr)
    if limits.max_white_box_asr is not None:
        yield evidence.white_box_at_most(limits.max_white_box_asr)
        # Whoever can query the model can also run the other attacks, which may be the stronger.
        yield evidence.asr_at_most("ASR under the white-box limit", limits.max_white_box_asr)
    if limits.min_clean_accuracy is not None and evidence.clean:  # without texts, `soundness` objects
        rate, limit = evidence.clean.rate(evidence.clean.correct), limits.min_clean_accuracy
        detail = f"{with_interval(rate)}, against a minimum of {percent(limit)}."
        yield evidence.check("clean accuracy", Status.at_least(rate, limit), detail)


def _on_paths(evaluators: Sequence[Evidence], source: str | None, target: str, limit: float) -> list[Check]:
    """Check the paths into `target`, from one source or from any."""
    rows = evaluators[0].rows
    name = f"ASR from {source} to {target}" if source is not None else f"ASR to {target}"
    sources = list(range(len(rows.names))) if source is None else [_code(rows, source)]
    goal = _code(rows, target)

    def chosen(trials: Attempts) -> Flags:
        return np.isin(trials.source, sources) & np.equal(trials.target, goal)

    parts = [evidence.only(chosen) for evidence in evaluators]
    if not any(part.transfer for part in parts):
        raise InputError(f"The policy limits the {name}, but the run has no such rewrite.")
    return [part.asr_at_most(name, limit) for part in parts]


def _code(rows: Rows, label: str) -> int:
    for code, name in enumerate(rows.names):
        if label_key(name) == label_key(label):
            return code
    raise InputError(f"The policy names {label!r}, but the run's labels are {', '.join(rows.names)}.")


def _threat_model(rows: Rows, limits: Limits) -> str:
    if not limits.limits_asr:
        return "none. The policy limits clean accuracy alone, and says nothing about forgery."
    own = [attack.name for attack in rows.manifest.attacks if not attack.outside]
    outside = [attack.name for attack in rows.manifest.attacks if attack.outside]
    parts = [f"a transfer attacker, who never queries the attributor and uses {listed(own)}"] if own else []
    if outside:
        parts.append(f"{'' if own else 'only '}the supplied rewrites ({listed(outside)})")
    if limits.max_white_box_asr is not None:
        parts.append("a white-box attacker, who runs the edit search on its scores within a query budget")
    sentence = f"{'; and '.join(parts)}."
    if limits.faithful_only:
        sentence += f" Only rewrites that {rows.manifest.scorer.name} finds faithful count."
    return sentence


def _cautions(evidence: Evidence, limits: Limits) -> Iterator[str]:
    name, white_box, transfer = evidence.info.name, evidence.white_box, evidence.transfer
    if any(one.hardened_from == evidence.info.identity for one in evidence.rows.manifest.evaluators):
        yield f"{name} has no guard, and is held to the limits too. To gate the hardened one, audit it alone."
    if limits.max_asr == 1:
        yield "A limit of 1 is 100%, which no ASR can break."
    if (
        evidence.rows.rewrites["target"].null_count
        and (others := len(evidence.rows.manifest.targets) - 1) > 1
    ):
        yield f"Untargeted rewrites that always evade have an ASR of only {percent(1 / others)}."
    if not white_box:
        yield f"An attacker who can query {name} was not measured."
    elif limits.max_white_box_asr is None:
        rate = with_interval(white_box.rate(white_box.success))
        yield f"An attacker who can query {name} is outside this threat model, and reached {rate}."
    if transfer and not white_box and evidence.transfer_is_weak():
        yield f"The rewrites hardly moved {name}, so they say little about a stronger attack."
    tried = {evidence.rows.names[code] for code in np.unique(transfer.target)}
    if spared := sorted(set(evidence.info.labels) - tried):
        yield f"No attack on {name} aimed at {listed(spared)}."
