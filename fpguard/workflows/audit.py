"""The whole audit: check the inputs, attack, score, save and report."""

import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import fpguard
from fpguard.attack.rewriter import Rewriter
from fpguard.audit.checks import SelfChecks, shared_targets
from fpguard.audit.evaluator import Evaluator
from fpguard.audit.manifest import RunManifest, ScorerInfo
from fpguard.audit.outside import match_rewrites, outside_attacks
from fpguard.audit.recording import Recording
from fpguard.audit.report import write_report, write_summary
from fpguard.audit.rows import Rows
from fpguard.audit.run import Run, run_in_progress
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath
from fpguard.corpus.reading import TextSource
from fpguard.corpus.records import Text
from fpguard.models.attributor import Attributor
from fpguard.models.faithfulness.protocol import Faithfulness
from fpguard.models.loading import AttributorSource, load_attributors
from fpguard.workflows.audit_attacker import Attacker, SetUp, set_up_attacker
from fpguard.workflows.audit_inputs import (
    AuditSettings,
    DocumentSource,
    Inputs,
    RewriteSource,
    as_evaluators,
    as_list,
    hash_rows,
    hash_texts,
    read_inputs,
    refuse_inputs_inside,
)
from fpguard.workflows.scorer import load_scorer

__all__ = ["AuditSettings", "run_audit"]


def run_audit(
    attributors: AttributorSource | Sequence[AttributorSource],
    texts: TextSource,
    out: StrPath,
    settings: AuditSettings | None = None,
    *,
    corpus: TextSource | None = None,
    rewrites: RewriteSource = (),
    documents: DocumentSource = (),
    rewriters: Sequence[Rewriter] = (),
    scorer: Faithfulness | None = None,
) -> Run:
    """Measure how far `attributors` can be fooled on `texts`, and save the run in `out`.

    The attacker learns from `corpus`. With no corpus, `rewrites` or `rewriters`, it gets half the documents
    of `texts`. Ready-made `rewriters` take the place of the default attack, and `scorer` that of the scorer
    named in `settings`. The same call resumes an audit that was interrupted.
    """
    settings = settings or AuditSettings()
    refuse_inputs_inside(out, [attributors, texts, corpus, rewrites, documents])
    with run_in_progress(out) as folder:
        inputs = read_inputs(settings, texts, corpus, rewrites, documents)
        loaded = load_attributors(as_list(attributors), settings.load)
        return audit_in(folder, inputs, loaded, partial(set_up_attacker, inputs, rewriters), scorer)


def audit_in(
    folder: Path,
    inputs: Inputs,
    attributors: Sequence[Attributor],
    set_up: SetUp,
    scorer: Faithfulness | None = None,
) -> Run:
    """The audit itself, in a folder that the caller holds, by the attacker that `set_up` gives."""
    # Rewrites are kept for the next audit. An evaluator's answers are not: it may change under its name.
    lasting, passing = folder / "work" / "attacker", folder / "work" / "evaluators"
    evaluators = as_evaluators(attributors, inputs, passing)
    settings = inputs.settings
    scorer = scorer or load_scorer(settings.faithfulness, settings.faithfulness_model, settings.judge)

    checks = SelfChecks()
    tested = checks.usable_texts(inputs.texts, "test texts")
    for evaluator in evaluators:
        profile = evaluator.profile
        tested = checks.unseen_by(f"the attributor {profile.name}", profile.training, tested)
    attacker, tested = set_up(tested, evaluators, checks, lasting)
    for evaluator in evaluators:
        evaluator.probe(tested)
    tested = attacker.prepare(tested, evaluators, checks)

    run = Run.save(folder, _measure(inputs, tested, evaluators, attacker, scorer, checks))
    shutil.rmtree(passing)
    write_summary(run)
    write_report(run)
    return run


def _measure(
    inputs: Inputs,
    texts: list[Text],
    evaluators: Sequence[Evaluator],
    attacker: Attacker,
    scorer: Faithfulness,
    checks: SelfChecks,
) -> Rows:
    profiles, own = [evaluator.profile for evaluator in evaluators], attacker.describe()
    if not attacker.suites:  # which lack one another's labels on purpose
        checks.known_authors(profiles, texts)
    supplied, outside = outside_attacks(match_rewrites(inputs.rewrites, inputs.texts, texts, checks), own)
    aimed_at = {*attacker.targets, *(rewrite.target for rewrite in outside if rewrite.target)}
    manifest = RunManifest(
        fpguard_version=fpguard.__version__,
        evaluators=tuple(evaluator.info for evaluator in evaluators),
        attacks=(*own, *supplied),
        targets=tuple(shared_targets(profiles, texts, aimed_at)),
        scorer=ScorerInfo(name=scorer.name, identity=scorer.identity, threshold=scorer.threshold),
        settings=_shareable(inputs.settings.model_dump(mode="json", exclude_defaults=True, exclude={"load"})),
        inputs=_hashes(inputs),
        notices=tuple(checks.notices),
        suites=tuple(attacker.suites),
    )
    transfer = attacker.transfer(texts) + outside
    if not transfer:
        raise InputError("There is nothing to attack: every text is by the only target. Add a --target.")
    recording = Recording(texts, transfer, attacker.white_box(texts, evaluators))
    return Rows(
        manifest,
        texts=recording.texts_table(inputs.documents),
        rewrites=recording.rewrites_table(scorer, attacker.work),
        predictions=recording.predictions_table(evaluators, inputs.settings.seed),
    )


def _hashes(inputs: Inputs) -> dict[str, str]:
    texts = {"texts": inputs.texts, "corpus": inputs.corpus}
    tables: dict[str, list[tuple[str | None, ...]]] = {
        "rewrites": [(r.doc_id, r.source, r.target, r.attack, r.text) for r in inputs.rewrites],
        "documents": [(document.doc_id, document.document) for document in inputs.documents],
    }
    hashes = {name: hash_texts(rows) for name, rows in texts.items() if rows}
    return hashes | {name: hash_rows(rows) for name, rows in tables.items() if rows}


def _shareable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings without what is private to one machine: addresses, which may hold keys, and folders."""
    kept: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            kept[key] = _shareable(value)
        elif not (isinstance(value, str) and "://" in value):
            kept[key] = Path(value).name if isinstance(value, str) and "/" in value else value
    return kept
