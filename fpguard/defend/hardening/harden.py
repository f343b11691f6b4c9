"""From a corpus to a hardened bundle."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from fpguard.attack.edits import EditRewriter
from fpguard.attack.methods import build_rewriters
from fpguard.attack.rewriter import Rewriter
from fpguard.audit.manifest import AttackInfo
from fpguard.audit.provenance.building import add_reference
from fpguard.audit.sampling import bounded
from fpguard.base.errors import InputError, ModelError
from fpguard.base.files import StrPath, hash_value, own_folder
from fpguard.corpus.records import Rewrite, Text
from fpguard.defend.hardening.arena import Arena
from fpguard.defend.hardening.rounds import attack_with, play, rewrite_in_turn
from fpguard.defend.hardening.settings import UNHARDENED, Hardening, HardenSettings
from fpguard.defend.hardening.threshold import choose_threshold
from fpguard.defend.hardening.unhardened import alphabet_of, held_out_hits, make_unhardened, open_start
from fpguard.models.bundle import MODEL, TOKENIZER, Bundle, write_bundle
from fpguard.models.linear.guard.model import Guard
from fpguard.models.linear.training import document_folds
from fpguard.models.onnx_attributor import OnnxAttributor

_VERSION = 2  # raise it when training changes, so that an earlier bundle does not count as finished
_PARITY_TEXTS, _PARITY_SLACK = 24, 1e-3


def harden_attributor(
    texts: Sequence[Text],
    out: StrPath,
    settings: HardenSettings,
    imported: Sequence[Rewrite] = (),
    start: StrPath | None = None,
) -> Bundle:
    """Train an attributor on `texts`, or take the bundle `start`, and save it in `out` with a guard.

    Each `imported` rewrite has one of `texts` as its `original`. The same call resumes.
    """
    trained = open_start(start, texts, settings) if start else None
    attack = settings.attack.seeded(settings.seed)
    if attack.model:  # a Student may leave its model to its adapter
        attack.check_tables()
    imported = sorted(imported, key=_row_hash)  # the order of rows must not matter
    with own_folder(out, "bundle") as folder:
        plain = make_unhardened(texts, folder / UNHARDENED, settings, trained)
        sample, work = bounded(texts, settings.seed), folder / "work"
        rewriters = build_rewriters(attack, sample)
        inputs = _inputs(plain, settings, rewriters, imported)
        if finished := _finished(folder, inputs):
            return finished

        first = [*rewrite_in_turn(rewriters, sample, 0, work), *imported]
        with threadpool_limits(1):  # the same bytes on any number of cores
            with_edits = EditRewriter.name in attack.method
            arena = Arena(
                sample,
                alphabet_of(plain, texts),
                plain.encoder,
                first,
                with_edits=with_edits,
                seed=settings.seed,
            )
            if not (known := arena.taken_in(first)):
                raise InputError(
                    "Every rewrite failed, so there is nothing to learn from. Try --method edits."
                )
            _, held_out = document_folds(arena.truth, arena.groups, arena.labels, settings.seed)[0]
            dev = np.isin(np.arange(len(sample)), held_out)
            rounds = play(arena, known, attack_with(attack, rewriters, arena, work), dev, settings.rounds)
            # Round 0 has met no attack on a guard, and is there for comparison.
            best = min(rounds[1:] or rounds, key=lambda one: one.dev_asr)
            hits = held_out_hits(plain, texts, sample)
            threshold, loss = choose_threshold(
                arena, best.forgeries, hits, settings.max_accuracy_loss, settings.seed
            )
            guard = arena.fit(best.forgeries)
        record = Hardening(
            inputs=inputs,
            unhardened=plain.profile.identity,
            dev_asr=tuple(one.dev_asr for one in rounds),
            round=best.number,
            threshold=threshold,
            expected_accuracy_loss=loss,
            texts=len(sample),
            forgeries=sum(len(one.targets) for one in best.forgeries),
        )
        seen = {AttackInfo(name=one.attack, outside=False).family for one in first if one.text}
        bundle = add_reference(_save(folder, plain, guard, record, sorted(seen), first), texts)
        shutil.rmtree(work, ignore_errors=True)  # a bundle is for shipping, and these are working forgeries
        return bundle


def _inputs(
    plain: Bundle, settings: HardenSettings, rewriters: Sequence[Rewriter], imported: Sequence[Rewrite]
) -> str:
    rows = list(map(_row_hash, imported))
    chosen = settings.model_dump(mode="json", include={"rounds", "max_accuracy_loss", "seed"})
    return hash_value([_VERSION, plain.profile.identity, chosen, [one.identity for one in rewriters], rows])


def _row_hash(row: Rewrite) -> str:
    return hash_value([row.doc_id, row.source, row.target, row.attack, row.text, row.original])


def _finished(folder: Path, inputs: str) -> Bundle | None:
    try:
        bundle = Bundle(folder)
    except ModelError:  # none yet, or its writing was cut short
        return None
    # The work folder goes last, so with it the bundle may still lack its reference.
    return (
        bundle
        if bundle.profile.hardening.get("inputs") == inputs and not (folder / "work").exists()
        else None
    )


def _save(
    folder: Path,
    plain: Bundle,
    guard: Guard,
    record: Hardening,
    attacks: Sequence[str],
    rewrites: Sequence[Rewrite],
) -> Bundle:
    model, tokenizer = guard.added_to(plain.read_file(MODEL), record.threshold), plain.read_file(TOKENIZER)
    profile = replace(plain.profile, hardening=record.model_dump())
    hardened = OnnxAttributor(model, tokenizer.decode(), profile, plain.manifest.reading)
    written = [text for one in rewrites for text in (one.original, one.text) if text]
    _check_parity(plain, hardened, guard, record.threshold, written[:_PARITY_TEXTS])
    kept = {key: plain.manifest.details[key] for key in ("texts", "documents")}
    update = {"attacks_trained_on": tuple(attacks), "details": {**kept, "hardening": record.model_dump()}}
    return write_bundle(
        folder, plain.manifest.model_copy(update=update), {MODEL: model, TOKENIZER: tokenizer}
    )


def _check_parity(
    plain: Bundle, hardened: OnnxAttributor, guard: Guard, threshold: float, texts: Sequence[str]
) -> None:
    """The joined graph must name whom the attributor names, wherever the trained guard trusts that."""
    trusts = guard.judge(guard.reader.read(texts))[1]
    answers = plain.score(texts).named(), hardened.score(texts).named(), plain.encoder.encode(texts), trusts
    for before, after, encoded, trust in zip(*answers, strict=True):
        if before and len(encoded.windows) == 1:
            slack = trust[plain.profile.labels.index(before)] - threshold
            if abs(slack) > _PARITY_SLACK and after != (before if slack > 0 else None):
                raise ModelError("The ONNX graph disagrees with the trained guard, so it is not saved.")
