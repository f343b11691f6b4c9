"""The gate: audit if the policy names the inputs, then decide."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from fpguard.audit.decision import Check, Decision, Status
from fpguard.audit.gate import decide, require_limits
from fpguard.audit.gate_files import junit as as_junit
from fpguard.audit.gate_files import markdown as as_markdown
from fpguard.audit.policy import Limits
from fpguard.audit.run import MANIFEST, REPORT, SUMMARY, Run
from fpguard.base.errors import FpguardError, InputError
from fpguard.base.files import StrPath, files_in, own_folder, refuse_overwriting, write_file
from fpguard.workflows.audit_inputs import AuditSettings
from fpguard.workflows.gate_policy import Policy

_UNDECIDED = Decision(
    (Check("fpguard", "gate", Status.INCONCLUSIVE, "It stopped before it decided. See its log."),),
    "none.",
    (),
)

log = logging.getLogger(__name__)


def run_gate(
    run: Run | StrPath | None = None,
    policy: Policy | StrPath | None = None,
    *,
    max_asr: float | None = None,
    junit: StrPath | None = None,
    markdown: StrPath | None = None,
) -> Decision:
    """Decide on `run`, or else on the audit that the policy describes. `max_asr` replaces the policy's."""
    inputs: list[object] = [policy, *_files_of(run.folder if isinstance(run, Run) else run)]
    try:
        policy = policy if isinstance(policy, Policy) else Policy() if policy is None else Policy.read(policy)
    except (FpguardError, OSError):
        # No new file: it could lie in the audit's folder, which would then look like someone else's.
        earlier = (file if file and Path(file).exists() else None for file in (junit, markdown))
        _start_reports(inputs, None, *earlier)
        raise
    inputs += _files_of(policy.baseline)
    if job := policy.audit:
        inputs += [job.attributors, job.texts, job.corpus, job.rewrites, job.documents, *_files_of(job.out)]
    _start_reports(inputs, job.out if job and run is None else None, junit, markdown)
    if max_asr is not None:
        policy = policy.model_copy(update={"max_asr": Limits.parse({"max_asr": max_asr}, "Limit").max_asr})
    require_limits(policy, policy.baseline is not None)
    baseline = Run.open(policy.baseline).rows if policy.baseline else None

    if run is None:
        run = _audit(policy)
    else:
        run = run if isinstance(run, Run) else Run.open(run)
        _refuse_own_baseline(policy, run.folder)
        if policy.audit:
            log.warning(f"Gating {run.folder} as it is. Leave it out to run the policy's [audit].")
    decision = decide(run.rows, policy, baseline)
    _write(decision, junit, markdown)
    return decision


def _files_of(run: StrPath | None) -> list[Path]:
    if run is None:
        return []
    return [*(Path(run, name) for name in (MANIFEST, SUMMARY, REPORT)), *Path(run).glob("*.parquet")]


def _start_reports(
    inputs: Sequence[object], audit_folder: Path | None, junit: StrPath | None, markdown: StrPath | None
) -> None:
    """Say that nothing is decided yet: if this gate stops early, CI must not find an earlier pass."""
    files = [Path(file).resolve() for file in (junit, markdown) if file]
    if len(set(files)) < len(files):
        raise InputError("--junit and --markdown name one file. Give each its own.")
    for file in files:  # an earlier report is no input, even in a model's folder
        refuse_overwriting(file, (path for path in files_in(inputs) if path.suffix not in (".xml", ".md")))
    # A report may be the first thing in the audit's folder, which must be marked as a run before that.
    inside = audit_folder and any(audit_folder.resolve() in file.parents for file in files)
    with own_folder(audit_folder, "run") if audit_folder and inside else nullcontext():
        _write(_UNDECIDED, junit, markdown)


def _write(decision: Decision, junit: StrPath | None, markdown: StrPath | None) -> None:
    if junit:
        write_file(junit, as_junit(decision))
    if markdown:
        write_file(markdown, as_markdown(decision))


def _audit(policy: Policy) -> Run:
    from fpguard.workflows.audit import run_audit

    job = policy.audit
    if job is None:
        raise InputError("There is nothing to gate. Name a run, or a --policy with an [audit] table.")
    _refuse_own_baseline(policy, job.out)
    settings = AuditSettings(**{name: getattr(job, name) for name in AuditSettings.model_fields})
    return run_audit(
        job.attributors,
        job.texts,
        job.out,
        settings,
        corpus=job.corpus or None,
        rewrites=job.rewrites,
        documents=job.documents,
    )


def _refuse_own_baseline(policy: Policy, folder: Path) -> None:
    if policy.baseline and policy.baseline.resolve() == folder.resolve():
        raise InputError(f"{folder} is both the run and its baseline. Keep the baseline in another folder.")
