"""Turn a transformers classifier into a bundle that is measured to agree with it."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from fpguard.base.errors import InputError, ModelError, require_extra
from fpguard.base.files import StrPath, own_folder
from fpguard.base.progress import step
from fpguard.corpus.reading import stream_texts
from fpguard.corpus.records import Text
from fpguard.defend.export_parity import Parity, parity_texts
from fpguard.models.attributor import Attributor, Scores
from fpguard.models.bundle import MANIFEST, MODEL, TOKENIZER, Bundle, write_bundle
from fpguard.models.encoding import TextEncoder
from fpguard.models.external.answers import named_outputs
from fpguard.models.manifest import Manifest
from fpguard.models.onnx_attributor import OnnxAttributor

if TYPE_CHECKING:
    from onnx import ModelProto

# Fastest first. Rescored is int8, with close calls in float32. Mixed adds the lower layers to those.
PRECISIONS = ("int8", "rescored", "mixed", "float32")
_FEW_CLOSE_CALLS = 0.01  # with more, int8 alone would agree on the sample only by luck
_MIN_TEXTS_TO_ROUND = 20  # fewer cannot show that rounding is harmless
_CALIBRATION_TEXTS = 8

log = logging.getLogger(__name__)


def export_model(
    model: StrPath,
    texts: StrPath | Iterable[str | Text],
    out: StrPath,
    *,
    labels: Sequence[str] | None = None,
    precision: str | None = None,
) -> Bundle:
    """Export a checkpoint of ours, a transformers folder or a hub id, at the fastest precision that agrees.

    `texts`, or a file of them, should be like those that the bundle will judge. `labels` names outputs that
    are only numbered.
    """
    require_extra("train", "torch", "transformers", "onnxscript")
    if precision not in (None, *PRECISIONS):
        raise InputError(f"There is no precision `{precision}`. Choose from {', '.join(PRECISIONS)}.")
    if Path(model, MANIFEST).exists():
        raise InputError(f"{model} is a bundle already. To export it again, name its `checkpoint` folder.")
    given = stream_texts(texts) if isinstance(texts, str | os.PathLike) else texts
    sample = parity_texts(text.text if isinstance(text, Text) else text for text in given)
    precisions = _worth_trying(precision, len(sample))

    from fpguard.models.neural.checkpoint import tokenizer_json
    from fpguard.models.neural.close_calls import close_share
    from fpguard.models.neural.graph import refuse_oversize, to_onnx
    from fpguard.models.neural.pretrained import PretrainedAttributor

    with own_folder(out, "bundle"):
        source = PretrainedAttributor(model)
        refuse_oversize(source.classifier)
        profile, manifest, others = source.profile, source.manifest, {}
        if earlier := _bundle_of(model, manifest):  # it may know more, and hold the reference for `verify`
            manifest = earlier.manifest
            others = {name: earlier.read_file(name) for name in manifest.files.keys() - {MODEL, TOKENIZER}}
        names = named_outputs(str(model), profile.labels, labels)
        tokenizer = tokenizer_json(source.tokenizer, manifest.reading)
        expected = _score(source, sample, "Scoring with the original")
        if precision is None and close_share(expected.probabilities) > _FEW_CLOSE_CALLS:
            precisions = [name for name in precisions if name != "int8"]
        with step("Converting to ONNX"):
            graph = to_onnx(source.classifier)
        del source

        encoded = TextEncoder(tokenizer, manifest.reading).encode(sample[:_CALIBRATION_TEXTS])
        tried = []
        for name, content in _versions(graph, precisions, [list(text.windows[0]) for text in encoded]):
            candidate = OnnxAttributor(content, tokenizer, profile, manifest.reading)
            parity = Parity.between(expected, _score(candidate, sample, f"Checking {name}"))
            tried.append({"precision": name, **asdict(parity)})
            if parity.passes(rounded=name != "float32"):
                found = {"precision": name, "parity": asdict(parity), "rejected": tried[:-1]}
                manifest = manifest.model_copy(update={"labels": names, "details": manifest.details | found})
                return write_bundle(out, manifest, {**others, MODEL: content, TOKENIZER: tokenizer.encode()})
    if not tried:
        raise InputError(f"{model} is too small or too large for {precision}. Leave out --precision.")
    fix = "Leave out --precision" if name != "float32" else "Audit the transformers model as it is"
    raise ModelError(f"The {name} export of {model} disagrees with it: {parity}. It was not written. {fix}.")


def _bundle_of(checkpoint: StrPath, manifest: Manifest) -> Bundle | None:
    """The finished bundle that holds this checkpoint, and came from it."""
    if "inputs" not in manifest.details:
        return None
    try:
        bundle = Bundle(Path(checkpoint).resolve().parent)
    except ModelError:
        return None
    return bundle if bundle.manifest.details.get("inputs") == manifest.details["inputs"] else None


def _worth_trying(precision: str | None, texts: int) -> Sequence[str]:
    if texts > _MIN_TEXTS_TO_ROUND or precision == "float32":
        return [precision] if precision else PRECISIONS
    problem = f"It takes {_MIN_TEXTS_TO_ROUND} different texts to check int8"
    if precision:
        raise InputError(f"{problem}. Give more texts.")
    log.warning("%s, so the bundle stays in float32, which is slower.", problem)
    return ["float32"]


def _versions(
    graph: "ModelProto", precisions: Sequence[str], windows: Sequence[list[int]]
) -> Iterator[tuple[str, bytes]]:
    from fpguard.models.neural.close_calls import with_second_look
    from fpguard.models.neural.graph import fits_a_file
    from fpguard.models.neural.int8 import Quantiser

    if rounded := [name for name in precisions if name != "float32"]:
        quantiser = Quantiser(graph, windows)
        activations = quantiser.activations()
        for name in rounded if activations else ():
            version = quantiser.convert(activations[len(activations) // 2 if name == "mixed" else 0 :])
            version = version if name == "int8" else with_second_look(version, graph)
            if fits_a_file(version):
                yield name, version.SerializeToString()
    if "float32" in precisions:
        yield "float32", graph.SerializeToString()


def _score(attributor: Attributor, texts: Sequence[str], title: str) -> Scores:
    with step(f"{title} on {len(texts)} texts"):
        return attributor.score(texts)
