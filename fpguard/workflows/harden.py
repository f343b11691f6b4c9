"""Read what `defend harden` is given, and harden."""

from collections.abc import Sequence
from pathlib import Path

from fpguard.audit.checks import SelfChecks
from fpguard.audit.outside import match_rewrites, respelled
from fpguard.audit.run import Run
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath
from fpguard.corpus.cells import label_key
from fpguard.corpus.reading import TextSource, has_own_id, read_rewrites, read_texts
from fpguard.corpus.records import Rewrite, Text, authors_of
from fpguard.defend.hardening.harden import harden_attributor
from fpguard.defend.hardening.settings import UNHARDENED, HardenSettings
from fpguard.defend.training_data import training_texts
from fpguard.models.bundle import Bundle
from fpguard.workflows.audit import AuditSettings, run_audit
from fpguard.workflows.audit_inputs import RewriteSource, read_records, refuse_inputs_inside

__all__ = ["HardenSettings", "audit_hardening", "harden"]


def harden(
    corpus: TextSource,
    out: StrPath,
    settings: HardenSettings | None = None,
    *,
    extra_class: TextSource | None = None,
    rewrites: RewriteSource = (),
    start: StrPath | None = None,
) -> Bundle:
    """Train an attributor on `corpus`, or take the bundle `start`, and give it a guard against forgeries.

    The authors of `extra_class` become labels, sources and targets too. `rewrites` of the corpus's texts join
    the guard's training data. The attributor without its guard is kept in `out/unhardened`.
    """
    settings = settings or HardenSettings()
    refuse_inputs_inside(out, [corpus, extra_class, rewrites, start and Path(start, "model.onnx")])
    given = read_texts(corpus, settings.columns)
    if extra_class:
        extra = read_texts(extra_class, settings.columns)
        if known := set(map(label_key, authors_of(extra))) & set(map(label_key, authors_of(given))):
            raise InputError(
                f"`{min(known)}` is an author of the corpus, so it is no extra class. Drop its rows."
            )
        given += extra
    texts = training_texts(given)
    imported = _of_training_texts(read_records(rewrites, read_rewrites), given, texts)
    return harden_attributor(texts, out, settings, imported, start)


def audit_hardening(
    bundle: Bundle, texts: TextSource, settings: HardenSettings, attacker_corpus: TextSource | None = None
) -> Run:
    """Audit a hardened bundle beside its unhardened self, in a folder next to it."""
    folder = bundle.path.resolve()
    audit = AuditSettings(seed=settings.seed, columns=settings.columns)
    both = [bundle, Bundle(folder / UNHARDENED)]
    return run_audit(both, texts, folder.with_name(f"{folder.name}-audit"), audit, corpus=attacker_corpus)


def _of_training_texts(
    rewrites: Sequence[Rewrite], given: Sequence[Text], kept: Sequence[Text]
) -> list[Rewrite]:
    spelling = {label_key(author): author for author in authors_of(kept)}
    rewrites = [respelled(rewrite, spelling) for rewrite in rewrites]
    documents = {
        name for text in given for name in (text.doc_id, text.doc_id.removeprefix(f"{text.domain}/"))
    }
    has_ids = any(map(has_own_id, documents))  # where either file has none, `original` ties them
    for number, rewrite in enumerate(rewrites, 1):
        if has_ids and has_own_id(rewrite.doc_id) and rewrite.doc_id not in documents:
            raise InputError(
                f"Rewrite {number} is of document {rewrite.doc_id}, which is not in the corpus. Import only "
                "rewrites of the training texts: those of test texts would spoil every later audit."
            )
        if strangers := {rewrite.source, rewrite.target or rewrite.source} - set(spelling.values()):
            raise InputError(
                f"Rewrite {number} names {min(strangers)}, who is no author of the corpus. Add that author's "
                "texts with --extra-class, or drop the row."
            )
    return match_rewrites(rewrites, given, kept, SelfChecks())
