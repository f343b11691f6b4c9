"""Fine-tune a transformer on a corpus, and export it as a bundle."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from fpguard.base.errors import InputError, ModelError, require_extra
from fpguard.base.files import StrPath, hash_value, own_folder
from fpguard.corpus.records import Text, authors_of
from fpguard.corpus.split import split_texts
from fpguard.defend.export import export_model
from fpguard.defend.training_data import manifest_for
from fpguard.models.bundle import Bundle
from fpguard.models.hub import checkpoint_identity
from fpguard.models.manifest import Manifest, Reading
from fpguard.models.neural.checkpoint import checkpoint_manifest
from fpguard.models.neural.settings import BACKBONES, NeuralSettings
from fpguard.models.neural.team import Team

CHECKPOINT = "checkpoint"
_DEV_SHARE = 0.15


def train_neural(
    texts: Sequence[Text], out: StrPath, arch: str, settings: NeuralSettings, only_domain: str | None = None
) -> Bundle:
    """Write a bundle to `out`, with the torch model in `out/checkpoint`. The same call resumes.

    To go on from an earlier run, give its checkpoint as `settings.model`. Under `torchrun`, every process
    makes this call.
    """
    require_extra("train", "torch", "transformers", "onnxscript")
    from fpguard.models.neural.training import train_checkpoint

    backbone, checkpoint = settings.model or BACKBONES[arch], Path(out, CHECKPOINT)
    if Path(backbone).resolve().is_relative_to(Path(out).resolve()):
        raise InputError(
            f"Training into {out} would replace {backbone}, which it starts from. Choose another output."
        )
    settings = settings.model_copy(update={"model": backbone})
    train, dev = split_off_dev(texts, settings.seed)
    chosen = settings.model_dump(exclude={"model"})
    inputs = hash_value(
        [
            checkpoint_identity(backbone),
            chosen,
            only_domain,
            [list(map(astuple, part)) for part in (train, dev)],
        ]
    )
    details = {"backbone": Path(backbone).resolve().name, "settings": chosen, "inputs": inputs}
    manifest = _with_ancestry(manifest_for(texts, arch, Reading(), details, only_domain), backbone)

    team = Team()
    with team.holding(own_folder(out, "bundle")):
        if not team.agrees(Path(out).is_dir()):
            raise InputError(f"Not every process can see {out}. Choose a folder that all the nodes share.")
        if not team.agrees(_is_finished(out, inputs)):
            if not team.agrees(_made_from(inputs, checkpoint_manifest(checkpoint))):
                train_checkpoint(train, dev, checkpoint, manifest, settings)
            if team.leads:
                export_model(checkpoint, dev, out)
    return Bundle(out)


def split_off_dev(texts: Sequence[Text], seed: int) -> tuple[list[Text], list[Text]]:
    """The texts to learn from, and those on other documents that choose the epoch and the temperature."""
    parts = split_texts(texts, {"train": 1 - _DEV_SHARE, "dev": _DEV_SHARE}, seed)
    for name, part in parts.items():
        if missing := sorted(set(authors_of(texts)) - set(authors_of(part))):
            raise InputError(
                f"{missing[0]} wrote on too few documents to have any in the {name} part. Add texts on other "
                "documents, or leave that author out."
            )
    return parts["train"], parts["dev"]


def _with_ancestry(manifest: Manifest, backbone: str) -> Manifest:
    """A model that goes on from one of our checkpoints has also seen all that the checkpoint saw."""
    earlier = checkpoint_manifest(backbone)
    if not (earlier and earlier.training and manifest.training):
        return manifest
    seen = {
        "training": earlier.training.merged(manifest.training),
        "domains": tuple(sorted({*earlier.domains, *manifest.domains})),
        "attacks_trained_on": tuple(sorted({*earlier.attacks_trained_on, *manifest.attacks_trained_on})),
    }
    return manifest.model_copy(update=seen)


def _made_from(inputs: str, manifest: Manifest | None) -> bool:
    return manifest is not None and manifest.details.get("inputs") == inputs


def _is_finished(out: StrPath, inputs: str) -> bool:
    checkpoint = checkpoint_manifest(Path(out, CHECKPOINT))
    if checkpoint and not _made_from(inputs, checkpoint):  # another run replaced it, and never exported
        return False
    try:
        return _made_from(inputs, Bundle(out).manifest)
    except ModelError:  # none yet, or its export was cut short
        return False
