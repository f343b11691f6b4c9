"""Someone's ONNX file as an attributor: over token ids with a tokenizer, or over strings (skl2onnx)."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from fpguard.base.errors import InputError, ModelError
from fpguard.base.files import hash_file, hash_value
from fpguard.models.attributor import Attributor, Profile
from fpguard.models.encoding import well_formed
from fpguard.models.external.answers import (
    SAMPLE_TEXTS,
    AnsweringAttributor,
    Floats,
    ScoreKind,
    named_outputs,
)
from fpguard.models.external.options import LoadOptions
from fpguard.models.manifest import Reading
from fpguard.models.onnx_attributor import OnnxAttributor, OnnxSession, onnx_identity

_NO_REAL_LIMIT = 1_000_000  # transformers writes 1e30 for a tokenizer without one


def onnx_attributor(path: Path, name: str, options: LoadOptions) -> Attributor:
    try:
        model = onnx.load(path, load_external_data=False)
    except Exception as error:  # protobuf's errors share no narrower base
        raise ModelError(f"{path} is not an ONNX model: {error}.") from None
    if any(node.type.tensor_type.elem_type == onnx.TensorProto.STRING for node in model.graph.input):
        if options.tokenizer or options.max_tokens:
            raise InputError(f"{path} takes strings, so it has no use for a tokenizer or a token limit.")
        return _over_strings(model, path, name, options)
    return _OverTokens(model, path, name, options)


class _OverTokens(OnnxAttributor):
    """Takes what the options leave open from the files that an export puts beside the model."""

    def __init__(self, model: onnx.ModelProto, path: Path, name: str, options: LoadOptions) -> None:
        tokenizer = options.tokenizer or path.parent
        tokenizer = tokenizer / "tokenizer.json" if tokenizer.is_dir() else tokenizer
        if not tokenizer.is_file():
            raise InputError(f"{path} takes token ids, and {tokenizer} does not exist. Pass `--tokenizer`.")
        config = _beside(path, "config.json")
        own = [
            label for _, label in sorted(config.get("id2label", {}).items(), key=lambda item: int(item[0]))
        ]
        if not own and not options.labels:
            raise InputError(f"{path} does not name its labels. Pass `--labels`, in its output order.")
        labels = named_outputs(name, own or options.labels or (), options.labels)
        limit = _beside(tokenizer, "tokenizer_config.json").get("model_max_length") or _NO_REAL_LIMIT
        reading = Reading(max_tokens=options.max_tokens or (limit if limit < _NO_REAL_LIMIT else None))
        identity = onnx_identity(hash_file(path), hash_file(tokenizer), labels)
        profile = Profile(name, labels, identity, config.get("model_type"))
        super().__init__(path, tokenizer.read_text("utf-8-sig"), profile, reading)
        self._kind = ScoreKind(name, self.read(SAMPLE_TEXTS)[0], options)
        # Only now, since onnxruntime has refused any weights that lie outside the model's folder.
        if any(rest := [_weight_files(model, path), reading.max_tokens, options.outputs]):
            self.profile = replace(profile, identity=hash_value([identity, rest]))

    def _normalise(self, outputs: Floats) -> Floats:
        return self._kind.probabilities(outputs)


def _weight_files(model: onnx.ModelProto, path: Path) -> list[str]:
    """The hashes of weights kept beside the graph, as torch exports them. Retraining changes only those."""
    entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
    files = {path.parent / entry.value for entry in entries if entry.key == "location"}
    return sorted(map(hash_file, files))


def _beside(path: Path, name: str) -> dict[str, Any]:
    file = path.with_name(name)
    try:
        return dict(json.loads(file.read_bytes())) if file.is_file() else {}
    except (ValueError, TypeError):
        raise InputError(f"{file} is not a JSON object. Fix it, or move it away from {path.name}.") from None


def _over_strings(model: onnx.ModelProto, path: Path, name: str, options: LoadOptions) -> Attributor:
    labels: tuple[str, ...] = ()
    for node in model.graph.node:
        attributes = {attribute.name: attribute for attribute in node.attribute}
        for key in attributes.keys() & {"classlabels_strings", "classlabels_ints", "classlabels_int64s"}:
            labels = (*(label.decode() for label in attributes[key].strings), *map(str, attributes[key].ints))
        # onnxruntime's default, en_US.UTF-8, is missing from most containers, and this one folds case alike.
        if node.op_type == "StringNormalizer" and "locale" not in attributes and sys.platform == "linux":
            node.attribute.append(onnx.helper.make_attribute("locale", "C.UTF-8"))
    onnx.load_external_data_for_model(model, str(path.parent))
    session = OnnxSession(model.SerializeToString(), name)
    source, *others = session.inputs.values()
    if others:
        raise ModelError(f"{path} takes {len(others) + 1} inputs, and fpguard has only the text to give it.")
    # skl2onnx puts the label first and the scores second.
    scores = next(
        (key for key, node in session.outputs.items() if "float" in node.type or "double" in node.type), None
    )

    def ask(texts: list[str]) -> Any:
        column = np.array([well_formed(text) for text in texts], dtype=object)
        feed = {source.name: column.reshape(-1, 1) if len(source.shape) == 2 else column}
        return session.run([scores or next(iter(session.outputs))], feed)[0]

    batch_size = 1 if source.shape[:1] == [1] else 256
    return AnsweringAttributor(ask, Profile(name, labels, hash_file(path)), options, batch_size)
