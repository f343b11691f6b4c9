"""A graph that answers in int8, and works again in float32 where rounding could have changed the label.

Rounding moves a probability by about 0.005. A model that is often unsure has enough near ties for that to
change 2% of its labels, and scoring those few again costs far less than a higher precision for all.
"""

from collections.abc import Iterator

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray
from onnx import helper

_CLOSE = 0.03  # between the two highest probabilities
_DECISION = f"""decision (float[texts, labels] rounded_logits) => (bool any_close)
<int64[1] two = {{2}}, float[2, 1] difference = {{1, -1}}, float limit = {{{_CLOSE}}}>
{{
    shares = Softmax(rounded_logits)
    leaders, places = TopK(shares, two)
    lead = MatMul(leaders, difference)
    is_close = Less(lead, limit)
    least_lead = ReduceMin<keepdims = 0>(lead)
    any_close = Less(least_lead, limit)
}}"""


def close_share(probabilities: NDArray[np.float64]) -> float:
    second, first = np.sort(probabilities)[:, -2:].T
    return float(np.mean(first - second < _CLOSE))


def with_second_look(rounded: onnx.ModelProto, exact: onnx.ModelProto) -> onnx.ModelProto:
    """`rounded`, which was made from `exact`, with the logits of `exact` for each close call."""
    decision = onnx.parser.parse_graph(_DECISION)
    fast, slow = _prefixed(rounded.graph, "rounded_"), _prefixed(exact.graph, "exact_")
    slow.node.append(helper.make_node("Where", ["is_close", "exact_logits", "rounded_logits"], ["mended"]))
    as_they_are = helper.make_node("Identity", ["rounded_logits"], ["kept"])
    choice = helper.make_node(
        "If",
        ["any_close"],
        ["logits"],
        then_branch=helper.make_graph(
            slow.node, "again", [], [_floats("mended")], value_info=slow.value_info
        ),
        else_branch=helper.make_graph([as_they_are], "as_they_are", [], [_floats("kept")]),
    )
    constants = {tensor.name: tensor for part in (exact.graph, rounded.graph) for tensor in part.initializer}
    graph = helper.make_graph(
        [*fast.node, *decision.node, choice],
        exact.graph.name,
        exact.graph.input,
        exact.graph.output,
        [*constants.values(), *decision.initializer],
        value_info=fast.value_info,
    )
    return helper.make_model(graph, opset_imports=rounded.opset_import, ir_version=rounded.ir_version)


def _prefixed(graph: onnx.GraphProto, prefix: str) -> onnx.GraphProto:
    """A copy of the nodes alone, with new names for them and for what they compute."""
    computed = {name for node in graph.node for name in node.output if name}
    known = [value for value in graph.value_info if value.name in computed]
    copy = helper.make_graph(graph.node, graph.name, [], [], value_info=known)
    for node in _walk_nodes(copy):
        node.name = node.name and prefix + node.name
        for names in (node.input, node.output):
            names[:] = [prefix + name if name in computed else name for name in names]
    for value in copy.value_info:
        value.name = prefix + value.name
    return copy


def _walk_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """Yield the nodes of `graph` and of its subgraphs, which may read the outer graph's values."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _walk_nodes(attribute.g)


def _floats(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
