"""Select an int8 graph's kernel regardless of the CPU."""

from onnx import helper


def force_kernel(model, signed):
    """Replace the probe's comparison in `model` with one that always evaluates to `signed`, in place."""
    (comparison,) = [node for node in model.graph.node if node.output[0].endswith("probe_is_exact")]
    operands = [comparison.input[0]] * 2
    comparison.CopyFrom(helper.make_node("Equal" if signed else "Less", operands, comparison.output))
    return model
