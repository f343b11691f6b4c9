"""Runs an ONNX classifier over token ids, with onnxruntime and tokenizers alone."""

import mmap
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from fpguard.base.errors import ModelError
from fpguard.base.files import hash_value
from fpguard.base.parallel import worker_count
from fpguard.models.attributor import ABSTAINING_BELOW, Profile, Scores, softmax
from fpguard.models.encoding import Ids, TextEncoder, padded
from fpguard.models.manifest import Reading

_TEXTS_AT_ONCE = 1024  # bounds the memory that token ids take
_TOKENS_A_BATCH, _TEXTS_A_BATCH = 8192, 32
# Each input that a graph may declare, from the padded batch and its windows.
_INPUTS: dict[str, Callable[[NDArray[np.int64], list[Ids]], NDArray[Any]]] = {
    "input_ids": lambda ids, _: ids,
    "attention_mask": lambda ids, windows: padded([[1] * len(window) for window in windows], 0, ids.shape[1]),
    "token_type_ids": lambda ids, _: np.zeros_like(ids),
    "position_ids": lambda ids, _: np.ones_like(ids).cumsum(axis=1) - 1,
}
_DTYPES = {
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(float)": np.float32,
    "tensor(bool)": bool,
}


def onnx_identity(model_hash: str, tokenizer_hash: str | None, labels: Sequence[str]) -> str:
    return hash_value([model_hash, tokenizer_hash, list(labels)])


@cache
def int8_saturates() -> bool:
    """Whether this CPU's fast int8 product overflows, as it does on x86 without VNNI."""
    import onnx.parser

    from fpguard.models.int8_saturation import PROBE_MODEL

    probe = onnx.parser.parse_model(PROBE_MODEL)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options, ["CPUExecutionProvider"])
    (is_exact,) = session.run(None, {"input_ids": np.zeros((1, 1), np.int64)})
    return not is_exact


def _mentions(model: bytes | Path, operator: bytes) -> bool:
    if isinstance(model, bytes):
        return operator in model
    if not model.stat().st_size:  # cannot be mapped
        return False
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(operator) >= 0


class OnnxSession:
    """A loaded graph whose failures are ModelErrors."""

    def __init__(self, model: bytes | Path, name: str) -> None:
        """A file takes half the memory of its bytes, and may have weights in its own folder."""
        self._name = name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # whole texts on each core scale better than one text on all
        options.log_severity_level = 4
        # Third-party graphs, and those that 0.2.0 exported, have no unsigned fallback of their own.
        if _mentions(model, b"MatMulInteger") and int8_saturates():
            options.add_session_config_entry("session.x64quantprecision", "1")  # exact, at half the speed
        if isinstance(model, bytes):  # or weights could come from the working directory
            options.add_session_config_entry(
                "session.model_external_initializers_file_folder_path", os.devnull
            )
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"onnxruntime cannot load {name}: {error}") from None
        self.inputs = {node.name: node for node in self._session.get_inputs()}
        self.outputs = {node.name: node for node in self._session.get_outputs()}
        shape = self.inputs["input_ids"].shape if "input_ids" in self.inputs else []
        self.fixed_length: int | None = shape[-1] if shape and isinstance(shape[-1], int) else None

    def run(self, outputs: Sequence[str], feed: Mapping[str, NDArray[Any]]) -> list[Any]:
        try:
            return list(self._session.run(outputs, feed))
        except Exception as error:
            raise ModelError(f"{self._name} failed on its input: {error}") from None


class OnnxAttributor:
    def __init__(
        self,
        model: bytes | Path,
        tokenizer_json: str,
        profile: Profile,
        reading: Reading,
    ) -> None:
        self.profile = profile
        self._session = OnnxSession(model, profile.name)
        if fixed_length := self._session.fixed_length:
            reading = reading.model_copy(
                update={"max_tokens": min(fixed_length, reading.max_tokens or fixed_length)}
            )
        self.encoder = TextEncoder(tokenizer_json, reading)
        self._reading = reading
        if unknown := sorted(self._session.inputs.keys() - _INPUTS.keys()):
            known = ", ".join(_INPUTS)
            raise ModelError(f"{profile.name} takes `{unknown[0]}`, and a tokenizer gives only {known}.")

    def score(self, texts: Sequence[str]) -> Scores:
        logits, too_short, unread = self.read(texts)
        truncates = self.encoder.max_tokens is not None and self._reading.long_texts == "truncate"
        return Scores(self.profile.labels, self._normalise(logits), too_short, unread if truncates else None)

    def _normalise(self, outputs: NDArray[np.float64]) -> NDArray[np.float64]:
        return softmax(outputs)

    def read(
        self, texts: Sequence[str]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.float64]]:
        """Each text's raw output (the mean over windows), whether it is too short, and its unread share."""
        logits = np.zeros((len(texts), len(self.profile.labels)))
        too_short, unread = np.zeros(len(texts), dtype=bool), np.zeros(len(texts))
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            encoded = self.encoder.encode(texts[part])
            counts = np.array([len(text.windows) for text in encoded])
            outputs = self._run_all([window for text in encoded for window in text.windows])
            logits[part] = np.add.reduceat(outputs, counts.cumsum() - counts) / counts[:, None]
            too_short[part] = [text.too_short or len(text.windows[0]) == 0 for text in encoded]
            unread[part] = [text.unread for text in encoded]
        if self._reading.min_words:  # the graph itself abstains by zeros or, if hardened, by tiny logits
            too_short |= np.abs(logits).max(axis=1) <= (ABSTAINING_BELOW if self.profile.hardening else 0)
        return logits, too_short, unread

    def _run_all(self, windows: list[Ids]) -> NDArray[np.float64]:
        outputs = np.zeros((len(windows), len(self.profile.labels)))

        def run(batch: list[int]) -> None:
            outputs[batch] = self._run([windows[i] for i in batch])

        batches, workers = list(self._batches(windows)), worker_count()
        if len(batches) > 1 and workers > 1:
            with ThreadPoolExecutor(workers) as pool:
                list(pool.map(run, batches))
        else:
            for batch in batches:
                run(batch)
        return outputs

    def _batches(self, windows: list[Ids]) -> Iterator[list[int]]:
        """Longest first, so that batch-mates need little padding. An empty window keeps zero logits."""
        order = sorted((i for i, window in enumerate(windows) if len(window)), key=lambda i: -len(windows[i]))
        start = 0
        while start < len(order):
            fitting = min(_TEXTS_A_BATCH, max(1, _TOKENS_A_BATCH // len(windows[order[start]])))
            size = 1 if self._reading.pad_id is None else fitting
            yield order[start : start + size]
            start += size

    def _run(self, windows: list[Ids]) -> NDArray[Any]:
        ids = padded(windows, self._reading.pad_id or self.encoder.pad_id, self._session.fixed_length or 0)
        feed: dict[str, NDArray[Any]] = {
            name: _INPUTS[name](ids, windows).astype(_DTYPES.get(node.type, np.int64), copy=False)
            for name, node in self._session.inputs.items()
        }
        output = np.asarray(self._session.run(list(self._session.outputs)[:1], feed)[0])
        if output.shape != (len(windows), len(self.profile.labels)):
            raise ModelError(
                f"{self.profile.name} has {len(self.profile.labels)} labels, but its first output has shape "
                f"{list(output.shape)}. It must be [texts, labels]."
            )
        return output
