"""Rewrite a graph's large matrix products to run in 8-bit integers.

Each token's activations get a scale of their own, so no text affects another in its batch, and no unusual
text is clipped. A transformer's activations have a few huge channels that would use up all 8 bits, so before
rounding they are centred, evened out (as in SmoothQuant) and rotated in blocks (as in QuaRot). The weights
take the inverse of each step, which leaves the product unchanged.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from scipy.linalg import hadamard

from fpguard.models.int8_saturation import add_unsigned_fallback
from fpguard.models.onnx_attributor import OnnxSession

Floats = NDArray[np.floating[Any]]

_BLOCK = 32
_SMALLEST = 128  # narrower products gain no speed
# Random signs keep a constant input from piling up in one channel.
_ROTATION = hadamard(_BLOCK) * np.random.default_rng(0).choice([-1, 1], (_BLOCK, 1)) / np.sqrt(_BLOCK)
_ORT = "com.microsoft"


@dataclass(frozen=True)
class _Channels:
    """The mean and spread of each channel of an activation, on real texts."""

    mean: Floats
    spread: Floats


@dataclass(frozen=True)
class _Rounded:
    """An activation in 8 bits, as `(x - mean) / divisor`, rotated, and divided by its row's `peak`."""

    values: str
    peak: str
    mean: Floats
    divisor: Floats


class Quantiser:
    """Makes int8 versions of `model`, which must take `input_ids` and `attention_mask`."""

    def __init__(self, model: onnx.ModelProto, windows: Sequence[list[int]]) -> None:
        self._model = model
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self._products = defaultdict[str, list[onnx.NodeProto]](list)  # by the activation that they share
        for node in filter(self._is_large_product, model.graph.node):
            self._products[node.input[0]].append(node)
        self._channels = _measure(model, list(self._products), windows) if self._products else {}

    def activations(self) -> list[str]:
        """Those that can be rounded, in the order in which they are computed."""
        return list(self._products)

    def convert(self, activations: Collection[str]) -> onnx.ModelProto:
        """The model with the products of these activations in int8."""
        graph, rounded = _Graph(), dict[str, _Rounded]()
        biases = self._biases()
        replaced = set()
        for node in self._model.graph.node:
            if node.output[0] in replaced:
                continue
            if not (self._is_large_product(node) and node.input[0] in activations):
                graph.nodes.append(node)
                continue
            source = node.input[0]
            if source not in rounded:
                weights = np.hstack([self._array(product.input[1]) for product in self._products[source]])
                rounded[source] = _round(graph, source, self._channels[source], weights)
            bias, output = biases.get(node.output[0], ("", node.output[0]))
            offset = self._array(bias) if bias else np.zeros(1)
            _multiply(graph, rounded[source], self._array(node.input[1]), offset, output)
            replaced.add(output)
        converted = graph.as_model(self._model)
        add_unsigned_fallback(converted)
        return converted

    def _array(self, name: str) -> Floats:
        return numpy_helper.to_array(self._constants[name])

    def _is_large_product(self, node: onnx.NodeProto) -> bool:
        if node.op_type not in ("MatMul", "Gemm") or node.input[0] in self._constants:
            return False
        plain = {"alpha": 1, "beta": 1, "transA": 0, "transB": 0}
        if any(helper.get_attribute_value(given) != plain[given.name] for given in node.attribute):
            return False
        if not all(name in self._constants for name in node.input[1:]):
            return False
        shape = self._constants[node.input[1]].dims
        return len(shape) == 2 and min(shape) >= _SMALLEST and shape[0] % _BLOCK == 0

    def _biases(self) -> dict[str, tuple[str, str]]:
        """For each product that has a bias, that constant and the name of their sum."""
        readers = defaultdict(list)
        for node in self._model.graph.node:
            for name in node.input:
                readers[name].append(node)
        found = {}
        for product in (node for nodes in self._products.values() for node in nodes):
            output = product.output[0]
            match readers[output]:
                case _ if len(product.input) == 3:
                    found[output] = product.input[2], output
                case [add] if add.op_type == "Add" and add.input[1] in self._constants:
                    found[output] = add.input[1], add.output[0]
        return found


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, op: str, *inputs: Any, output: str | None = None, domain: str | None = None) -> str:
        """Append a node, and return its output's name. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"int8_value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], domain=domain))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, f"int8_constant_{len(self._constants)}"))
        return self._constants[-1].name

    def as_model(self, original: onnx.ModelProto) -> onnx.ModelProto:
        old, used = original.graph, {name for node in self.nodes for name in node.input}
        constants = [*(tensor for tensor in old.initializer if tensor.name in used), *self._constants]
        graph = helper.make_graph(
            self.nodes, old.name, old.input, old.output, constants, value_info=old.value_info
        )
        opsets = [*original.opset_import, helper.make_opsetid(_ORT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=original.ir_version)


def _round(graph: _Graph, source: str, channels: _Channels, weights: Floats) -> _Rounded:
    mean: Floats = np.zeros(len(weights))
    divisor, value = np.ones(len(weights)), source
    # The feed-forward layer's wide activation is costly to pass over, and rotation alone tames it.
    if len(weights) <= weights.shape[1]:
        reach = np.sqrt(np.square(weights / _peaks(weights)).mean(axis=1))
        mean, divisor = channels.mean, np.sqrt(_floored(channels.spread) / _floored(reach))
        value = graph.add("Mul", graph.add("Sub", source, mean), 1 / divisor)
    blocks = graph.add("MatMul", graph.add("Reshape", value, [-1, _BLOCK]), _ROTATION)
    value = graph.add("Reshape", blocks, graph.add("Shape", source))
    peak = graph.add("Max", graph.add("ReduceMax", graph.add("Abs", value), [-1]), 1e-12)
    values = graph.add(
        "QuantizeLinear", graph.add("Mul", value, graph.add("Reciprocal", peak)), 1 / 127, np.uint8(128)
    )
    return _Rounded(values, peak, mean, divisor)


def _multiply(graph: _Graph, rounded: _Rounded, weights: Floats, bias: Floats, output: str) -> None:
    blocks = (weights * rounded.divisor[:, None]).reshape(-1, _BLOCK, weights.shape[1])
    rotated = (_ROTATION.T @ blocks).reshape(weights.shape)
    scales = _peaks(rotated) / 127
    integers = np.rint(rotated / scales).astype(np.int8)
    product = graph.add(
        "MatMulIntegerToFloat", rounded.values, integers, 1 / 127, scales, np.uint8(128), domain=_ORT
    )
    graph.add("Add", graph.add("Mul", product, rounded.peak), bias + rounded.mean @ weights, output=output)


def _peaks(weights: Floats) -> Floats:
    peaks: Floats = np.maximum(np.abs(weights).max(axis=0), 1e-12)
    return peaks


def _floored(sizes: Floats) -> Floats:
    """A channel that was quiet on a few texts may not be on others."""
    return np.maximum(sizes, max(0.1 * float(np.median(sizes)), 1e-12))


def _measure(model: onnx.ModelProto, names: list[str], windows: Sequence[list[int]]) -> dict[str, _Channels]:
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    try:
        session = OnnxSession(model.SerializeToString(), "The exported model")
    finally:
        del model.graph.output[-len(names) :]
    moments: dict[str, list[Floats]] = defaultdict(list)
    for window in windows:
        ids = np.array([window])
        values = session.run(names, {"input_ids": ids, "attention_mask": np.ones_like(ids)})
        for name, value in zip(names, values, strict=True):
            rows = value.reshape(-1, value.shape[-1]).astype(np.float64)
            moments[name].append(np.stack([rows.mean(axis=0), np.square(rows).mean(axis=0)]))
    averaged = {name: np.mean(found, axis=0) for name, found in moments.items()}
    return {
        name: _Channels(mean, np.sqrt(np.abs(square - mean**2))) for name, (mean, square) in averaged.items()
    }
