"""A bundle: a folder with `model.onnx`, `tokenizer.json` and `manifest.json`. It holds no code."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fpguard.base.errors import ModelError
from fpguard.base.files import StrPath, encode, hash_file, open_atomic, own_folder
from fpguard.models.attributor import Profile, finite
from fpguard.models.manifest import Manifest
from fpguard.models.onnx_attributor import OnnxAttributor, onnx_identity

MODEL, TOKENIZER, MANIFEST = "model.onnx", "tokenizer.json", "manifest.json"


class Bundle(OnnxAttributor):
    """A saved attributor. Opening one checks every file against the manifest."""

    def __init__(self, path: StrPath, name: str | None = None) -> None:
        self.path = Path(path)
        if not (self.path / MANIFEST).is_file():
            raise ModelError(f"{path} is not a finished bundle. Make one with `fpguard defend train`.")
        self.manifest = manifest = Manifest.read(self._inside(MANIFEST))
        model, tokenizer = self._unchanged(MODEL), self.read_file(TOKENIZER)
        profile = Profile(
            name=name or self.path.resolve().name,
            labels=manifest.labels,
            identity=onnx_identity(manifest.files[MODEL], manifest.files[TOKENIZER], manifest.labels),
            arch=manifest.arch,
            training=manifest.training,
            domains=manifest.domains,
            only_domain=manifest.only_domain,
            attacks_trained_on=manifest.attacks_trained_on,
            hardening=manifest.details.get("hardening", {}),
        )
        super().__init__(model, tokenizer.decode(errors="replace"), profile, manifest.reading)

    def read_file(self, name: str) -> bytes:
        return self._unchanged(name).read_bytes()

    def _normalise(self, outputs: NDArray[np.float64]) -> NDArray[np.float64]:
        return finite(super()._normalise(outputs), self.profile.name)

    def _unchanged(self, name: str) -> Path:
        file = self._inside(name)
        if hash_file(file) != self.manifest.files.get(name):
            raise ModelError(
                f"{self.path / name} was edited or damaged. Restore the bundle, or build it again."
            )
        return file

    def _inside(self, name: str) -> Path:
        file = (self.path / name).resolve()
        if file.parent != self.path.resolve() or not file.is_file():
            raise ModelError(f"{self.path / name} is missing or links outside the bundle. Copy the file in.")
        return file


def write_bundle(out: StrPath, manifest: Manifest, files: Mapping[str, bytes]) -> Bundle:
    """Save `files` (at least MODEL and TOKENIZER) with their manifest, replacing any earlier bundle there."""
    return _write(out, manifest, files, kept={})


def add_files(bundle: Bundle, files: Mapping[str, bytes]) -> Bundle:
    """Put more `files` in a bundle and its manifest. The model is not written again."""
    return _write(bundle.path, bundle.manifest, files, kept=bundle.manifest.files)


def _write(out: StrPath, manifest: Manifest, files: Mapping[str, bytes], kept: Mapping[str, str]) -> Bundle:
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    described = manifest.model_copy(update={"files": {**kept, **hashes}}).to_json()
    # One line for each key keeps the head readable above a long training record.
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in described.items())
    # Every draft is written before any replaces its file, so a full disk leaves the earlier bundle whole.
    with own_folder(out, "bundle") as folder, ExitStack() as drafts:
        for name, content in {MANIFEST: encode(f"{{\n{lines}\n}}\n"), **files}.items():
            draft = drafts.enter_context(open_atomic(folder / name))
            draft.write(content)
            draft.flush()
    return Bundle(out)
