"""int8 graphs are exact on x86 CPUs with and without VNNI. Both kernels are forced on every CPU."""

import numpy as np
import onnx.parser
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from fpguard.models.int8_saturation import PROBE_MODEL, add_unsigned_fallback
from fpguard.models.onnx_attributor import OnnxSession, int8_saturates
from tests.int8_kernels import force_kernel

SIZE = 128
MAXIMUM_WEIGHTS = np.full((SIZE, SIZE), 127, np.int8)
MAXIMUM_FEED = {"input_ids": np.full((4, SIZE), 255)}
MAXIMUM_PRODUCT = (255 - 128) * 127 * SIZE


def build_product_model(weights):
    """Build a graph that computes `(input_ids - 128) @ weights` with the signed kernel."""
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
        product (int64[rows, {SIZE}] input_ids) => (float[rows, {SIZE}] y)
        <float scale = {{1}}, uint8 zero_point = {{128}}>
        {{
            x = Cast<to = {onnx.TensorProto.UINT8}>(input_ids)
            y = com.microsoft.MatMulIntegerToFloat(x, weights, scale, scales, zero_point)
        }}"""
    )
    model.graph.initializer.append(numpy_helper.from_array(weights, "weights"))
    model.graph.initializer.append(numpy_helper.from_array(np.ones(SIZE, np.float32), "scales"))
    return model


def build_portable_model(weights):
    model = build_product_model(weights)
    add_unsigned_fallback(model)
    return model


def run_model(model, feed, options=None):
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)[0]


@given(seed=st.integers(0, 2**16), row_count=st.sampled_from([1, 3, 40]))
def test_each_kernel_computes_the_integer_product(seed, row_count):
    rng = np.random.default_rng(seed)
    weights = rng.integers(-127, 128, (SIZE, SIZE), np.int8)
    feed = {"input_ids": rng.integers(0, 256, (row_count, SIZE))}
    expected = (feed["input_ids"] - 128) @ weights

    assert (run_model(build_portable_model(weights), feed) == expected).all()
    assert (run_model(force_kernel(build_portable_model(weights), signed=False), feed) == expected).all()
    signed_result = run_model(force_kernel(build_portable_model(weights), signed=True), feed)
    assert (signed_result == run_model(build_product_model(weights), feed)).all()


def test_the_probe_detects_exactly_the_cpus_that_saturate():
    signed_result = run_model(build_product_model(MAXIMUM_WEIGHTS), MAXIMUM_FEED)
    assert int8_saturates() == (signed_result != MAXIMUM_PRODUCT).any()


def test_the_probe_accepts_an_exact_kernel():
    probe = onnx.parser.parse_model(PROBE_MODEL)
    (is_exact,) = ReferenceEvaluator(probe).run(None, MAXIMUM_FEED)
    assert is_exact


def test_the_precision_option_does_not_change_the_result():
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    assert (run_model(build_portable_model(MAXIMUM_WEIGHTS), MAXIMUM_FEED, options) == MAXIMUM_PRODUCT).all()


def test_offline_optimization_keeps_the_probe(tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    run_model(build_portable_model(MAXIMUM_WEIGHTS), MAXIMUM_FEED, options)
    optimized = onnx.load(tmp_path / "optimized.onnx")
    assert {"MatMulInteger", "If"} <= {node.op_type for node in optimized.graph.node}
    assert (run_model(optimized, MAXIMUM_FEED) == MAXIMUM_PRODUCT).all()


@pytest.mark.parametrize("from_file", [False, True])
def test_fpguard_serves_a_graph_without_the_fallback_exactly(tmp_path, from_file):
    path = tmp_path / "model.onnx"
    onnx.save(build_product_model(MAXIMUM_WEIGHTS), path)
    (actual,) = OnnxSession(path if from_file else path.read_bytes(), "model").run(["y"], MAXIMUM_FEED)
    assert (actual == MAXIMUM_PRODUCT).all()
