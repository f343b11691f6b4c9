"""Test the claim that one model wrote a batch of texts."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import fpguard
from fpguard.audit.provenance import wording
from fpguard.audit.provenance.building import build_reference
from fpguard.audit.provenance.evidence_files import evidence_files, write_evidence
from fpguard.audit.provenance.forgeability import forgeability
from fpguard.audit.provenance.judging import ALPHA, Verifier
from fpguard.audit.provenance.reference import FILE, Reference
from fpguard.audit.provenance.verdict import Verification
from fpguard.base import progress
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath, hash_file, hash_value, refuse_overwriting
from fpguard.corpus.batches import Batches, read_batches, unattributed
from fpguard.corpus.columns import PreferredColumns
from fpguard.corpus.reading import Columns, TextSource, read_texts
from fpguard.corpus.records import Text
from fpguard.models.attributor import Attributor
from fpguard.models.bundle import Bundle
from fpguard.models.loading import AttributorSource, LoadOptions, load_attributor


def verify(
    attributor: AttributorSource,
    texts: StrPath | Sequence[str | Text],
    claim: str,
    *,
    by: str | None = None,
    reference: TextSource | None = None,
    audit: StrPath | None = None,
    alpha: float = ALPHA,
    out: StrPath | None = None,
    columns: Columns | None = None,
    options: LoadOptions | None = None,
    command: Sequence[str] | None = None,
) -> Verification:
    """A verdict for the texts, or for each value of their column `by`.

    `reference` holds the authors' own texts, in place of a bundle's statistics. `columns` names the columns
    of `texts`, and of a reference that has them. `out` is a folder, or an .html file, for the evidence,
    which records `command`.
    """
    if out is not None:
        given = [texts, *([reference] if isinstance(reference, str | os.PathLike) else reference or ())]
        for file in evidence_files(out):
            refuse_overwriting(file, [path for path in given if isinstance(path, str | os.PathLike)])
    rows, batches = _batches(texts, by, columns)
    model = load_attributor(attributor, options)
    known, reference_hash = _reference(model, reference, columns)
    verifier = Verifier(known, claim, alpha, model)
    forgeable, audit_hash = forgeability(audit, verifier.claim, model.profile)
    is_file = isinstance(texts, str | os.PathLike) and Path(texts).is_file()
    hashes = {
        "texts": hash_file(str(texts)) if is_file else _hash_texts(rows),
        "attributor": model.profile.identity,
        "reference": reference_hash,
    }
    result = Verification(
        fpguard_version=fpguard.__version__,
        claim=verifier.claim,
        alpha=alpha,
        attributor=model.profile.name,
        batches=verifier.judge_all(rows, batches),
        forgeability=forgeable,
        hashes=hashes | ({"audit": audit_hash} if audit_hash else {}),
        command=shlex.join(_public(word, model) for word in command) if command else None,
        method=list(wording.METHOD),
        assumptions=list(wording.ASSUMPTIONS),
    )
    if out is not None:
        write_evidence(result, out)
    return result


def _batches(
    texts: StrPath | Sequence[str | Text], by: str | None, columns: Columns | None
) -> tuple[list[Text], Batches]:
    if isinstance(texts, str | os.PathLike):
        return read_batches(texts, by, columns)
    if by is not None or columns is not None:
        raise InputError(
            "`by` and `columns` name columns of a file. Give a file, or verify each batch alone."
        )
    return unattributed(texts), {None: list(range(len(texts)))}


def _reference(
    model: Attributor, corpus: TextSource | None, columns: Columns | None
) -> tuple[Reference, str]:
    if corpus is not None:
        texts = read_texts(corpus, PreferredColumns(**dict(columns or ())))
        with progress.step("Measuring the reference"):
            return build_reference(texts), _hash_texts(texts)
    if not isinstance(model, Bundle) or FILE not in model.manifest.files:
        raise InputError(
            f"{model.profile.name} carries no reference statistics for its labels. Give texts whose "
            "authors you know with --reference."
        )
    return Reference.of_bundle(model), model.manifest.files[FILE]


def _public(word: str, model: Attributor) -> str:
    """An endpoint's URL may hold a key, and its name does not."""
    return model.profile.name if "://" in word else word


def _hash_texts(texts: Sequence[Text]) -> str:
    return hash_value([astuple(text) for text in texts])
