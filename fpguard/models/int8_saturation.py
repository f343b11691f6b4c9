"""Make an int8 graph exact on every x86 CPU, with no session option.

Without VNNI, onnxruntime's uint8 × int8 kernel adds pairs of products in a saturating int16. Its
uint8 × uint8 kernel is exact, but does not use VNNI or AMX, and narrower weights would lose precision. So the
graph tests the signed kernel as it runs, and uses the unsigned one only if that test saturates.
"""

import onnx
import onnx.parser
from onnx import helper

# Both operands depend on an input's shape. A constant probe could be folded by an offline optimizer on
# another CPU, or converted to unsigned by `session.x64quantprecision`.
PROBE_MODEL = """<ir_version: 10, opset_import: ["": 20]>
probe (int64[texts, tokens] input_ids) => (bool probe_is_exact)
<int64[2] probe_size = {16, 16}, int64 probe_zero = {0}, int32 probe_expected = {518160}>
{
    probe_input_shape = Shape(input_ids)
    probe_zeros = Mul(probe_input_shape, probe_zero)
    probe_shape = Add(probe_zeros, probe_size)
    probe_activations = ConstantOfShape<value = uint8[1] {255}>(probe_shape)
    probe_weights = ConstantOfShape<value = int8[1] {127}>(probe_shape)
    probe_sums = MatMulInteger(probe_activations, probe_weights)
    probe_minimum = ReduceMin<keepdims = 0>(probe_sums)
    probe_is_exact = Equal(probe_minimum, probe_expected)
}"""  # probe_expected = 16 × 255 × 127
_ZERO_POINT = "unsigned_zero_point"


def add_unsigned_fallback(model: onnx.ModelProto) -> None:
    """Replace each top-level MatMulIntegerToFloat of `model` with an If that selects a kernel, in place."""
    probe = onnx.parser.parse_model(PROBE_MODEL).graph
    nodes = [
        _build_kernel_selection(node) if node.op_type == "MatMulIntegerToFloat" else node
        for node in model.graph.node
    ]
    model.graph.ClearField("node")
    model.graph.node.extend([*probe.node, *nodes])
    zero_point = helper.make_tensor(_ZERO_POINT, onnx.TensorProto.UINT8, [], [128])
    model.graph.initializer.extend([*probe.initializer, zero_point])


def _build_kernel_selection(product: onnx.NodeProto) -> onnx.NodeProto:
    """Return an If that computes `product`. The unsigned weights are derived at load time, not stored."""
    activations, weights, activation_scale, weight_scales, activation_zero_point = product.input
    (output,) = product.output

    def build_branch(name: str, nodes: list[onnx.NodeProto], *inputs: str) -> onnx.GraphProto:
        result = helper.make_tensor_value_info(f"{output}_{name}", onnx.TensorProto.FLOAT, None)
        multiply = helper.make_node(product.op_type, inputs, [result.name], domain=product.domain)
        return helper.make_graph([*nodes, multiply], name, [], [result])

    # Flipping the sign bit of a two's complement byte adds 128, which the zero point subtracts again.
    raw_bytes, unsigned = f"{output}_weight_bytes", f"{output}_unsigned_weights"
    conversion = [
        helper.make_node("Cast", [weights], [raw_bytes], to=onnx.TensorProto.UINT8),
        helper.make_node("BitwiseXor", [raw_bytes, _ZERO_POINT], [unsigned]),
    ]
    unsigned_inputs = (
        activations,
        unsigned,
        activation_scale,
        weight_scales,
        activation_zero_point,
        _ZERO_POINT,
    )
    return helper.make_node(
        "If",
        ["probe_is_exact"],
        [output],
        then_branch=build_branch("signed", [], *product.input),
        else_branch=build_branch("unsigned", conversion, *unsigned_inputs),
    )
