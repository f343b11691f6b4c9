"""Read an audit's inputs, and put them through the self-checks."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from fpguard.attack.methods import AttackSettings
from fpguard.audit.checks import require_judges, require_labels
from fpguard.audit.evaluator import Evaluator
from fpguard.audit.outside import respelled
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath, hash_value
from fpguard.base.settings import Settings
from fpguard.corpus.cells import label_key
from fpguard.corpus.reading import (
    Columns,
    TextSource,
    attach_documents,
    read_documents,
    read_rewrites,
    read_texts,
)
from fpguard.corpus.records import Document, Rewrite, Text, authors_of
from fpguard.models.attributor import Attributor
from fpguard.models.external.options import LoadOptions

RewriteSource = StrPath | Sequence[StrPath] | Sequence[Rewrite]
DocumentSource = StrPath | Sequence[StrPath] | Sequence[Document]


class AuditSettings(Settings):
    attack: AttackSettings | None = None  # None: `edits`, unless the audit has only other rewrites to score
    targets: tuple[str, ...] = ()  # of the audit's own attacks. Empty: every author in the attacker's corpus
    faithfulness: str = "facts"
    faithfulness_model: str | None = None
    judge: dict[str, Any] = Field(default_factory=dict)  # the judge's generator settings, such as `base_url`
    white_box_queries: int | None = Field(None, ge=1_000)  # for each evaluator. None: by its architecture
    seed: int = Field(0, ge=0)
    columns: Columns = Columns()
    load: LoadOptions = LoadOptions()


@dataclass(frozen=True)
class Inputs:
    """Everything that the user gave, with each author spelled one way."""

    settings: AuditSettings
    texts: list[Text]
    corpus: list[Text] | None
    rewrites: list[Rewrite]
    documents: list[Document]
    targets: list[str]
    spelling: Mapping[str, str]  # by `label_key`


def read_inputs(
    settings: AuditSettings,
    texts: TextSource,
    corpus: TextSource | None,
    rewrites: RewriteSource,
    documents: DocumentSource,
) -> Inputs:
    tested = read_texts(texts, settings.columns)
    known = [] if corpus is None else read_texts(corpus, settings.columns)
    outside, sources = read_records(rewrites, read_rewrites), read_records(documents, read_documents)
    named = [*settings.targets, *sorted({rewrite.target for rewrite in outside if rewrite.target})]
    spelling = {label_key(name): name for name in (*named, *authors_of(known), *authors_of(tested))}
    return Inputs(
        settings=settings,
        texts=attach_documents(tested, sources) if sources else tested,
        corpus=None if corpus is None else spelled(known, spelling),
        rewrites=[respelled(rewrite, spelling) for rewrite in outside],
        documents=sources,
        targets=sorted({spelling[label_key(target)] for target in settings.targets}),
        spelling=spelling,
    )


def spelled(texts: Iterable[Text], spelling: Mapping[str, str]) -> list[Text]:
    return [replace(text, author=spelling.get(label_key(text.author), text.author)) for text in texts]


def read_records[Record: (Rewrite, Document)](
    source: Any, read: Callable[[Any], list[Record]]
) -> list[Record]:
    return [row for item in as_list(source) for row in (read(item) if _is_path(item) else [item])]


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def as_list(source: Any) -> list[Any]:
    """One thing or several, as a list."""
    return list(source) if isinstance(source, list | tuple) else [] if source is None else [source]


def hash_rows(rows: Iterable[tuple[str | None, ...]]) -> str:
    """Of the rows as read, so that neither a file's format nor its order matters."""
    return hash_value(sorted(map(hash_value, rows)))


def hash_texts(texts: Iterable[Text]) -> str:
    return hash_rows((text.doc_id, text.author, text.text) for text in texts)


def refuse_inputs_inside(out: StrPath, sources: Iterable[Any]) -> None:
    for item in (item for source in sources for item in as_list(source)):
        if _is_path(item) and "://" not in str(item) and Path(out).resolve() in Path(item).resolve().parents:
            raise InputError(f"{item} is inside {out}, which this command rewrites. Choose another --out.")


def as_evaluators(attributors: Sequence[Attributor], inputs: Inputs, work: Path) -> list[Evaluator]:
    if not attributors:
        raise InputError("There is no attributor to audit. Name at least one.")
    names = Counter(attributor.profile.name for attributor in attributors)
    evaluators = []
    for number, attributor in enumerate(attributors, 1):
        name = attributor.profile.name
        evaluators.append(
            Evaluator(attributor, f"{name} ({number})" if names[name] > 1 else name, inputs.spelling, work)
        )
    profiles = [evaluator.profile for evaluator in evaluators]
    require_judges(profiles, inputs.texts)
    aimed_at = {rewrite.target for rewrite in inputs.rewrites if rewrite.target}
    for profile in profiles:
        require_labels(profile, aimed_at, "Rename them with --label-map, or drop those rewrites.")
    return evaluators
