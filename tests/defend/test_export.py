import json
import shutil
from contextlib import nullcontext

import numpy as np
import onnx
import onnxruntime
import pytest

from fpguard.base.errors import InputError, ModelError
from fpguard.base.files import write_jsonl
from fpguard.defend.export import export_model
from fpguard.defend.export_parity import Parity, parity_texts
from fpguard.models import onnx_attributor
from fpguard.models.attributor import softmax
from fpguard.models.bundle import Bundle
from fpguard.models.encoding import padded
from fpguard.models.neural import close_calls, graph, int8
from fpguard.models.neural.pretrained import PretrainedAttributor
from tests.int8_kernels import force_kernel
from tests.synthetic import make_corpus, save
from tests.tiny_models import save_classifier

TEXTS = [text.text[: 60 + 3 * n] for n, text in enumerate(make_corpus(8))]
ODD = ["Hi", "zero\u200bwidth and Суrilliс ", "the end </s> <|endoftext|>", TEXTS[0] * 60]
WIDE = {
    "roberta": {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 1},
    "gpt2": {"n_embd": 128, "n_layer": 1},
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Each model's folder and graph. Converting is slow, so it is done once."""
    made = {}
    for arch, sizes in WIDE.items():
        labels = ["LABEL_0", "LABEL_1", "LABEL_2"]
        folder = save_classifier(
            tmp_path_factory.mktemp(arch), arch, labels, TEXTS, initializer_range=0.08, **sizes
        )
        made[arch] = folder, graph.to_onnx(PretrainedAttributor(folder).classifier)
    return made


@pytest.fixture
def model(request, models, monkeypatch):
    folder, converted = models[getattr(request, "param", "roberta")]
    monkeypatch.setattr(graph, "to_onnx", lambda _: converted)
    return folder


@pytest.mark.parametrize("model", WIDE, indirect=True)
@pytest.mark.parametrize(("precision", "tolerance"), [("int8", 0.02), ("rescored", 0.02), ("float32", 1e-5)])
def test_an_export_behaves_as_the_model_does(model, tmp_path, precision, tolerance):
    bundle = export_model(model, TEXTS, tmp_path, precision=precision)
    original, exported = (each.score(TEXTS + ODD) for each in (PretrainedAttributor(model), bundle))

    assert bundle.manifest.details["precision"] == precision
    assert exported.probabilities == pytest.approx(original.probabilities, abs=tolerance)
    assert not exported.abstained.any()
    assert exported.unread == pytest.approx(original.unread) and exported.unread[-1] > 0
    parity = Parity.between(
        *(each.score(parity_texts(TEXTS)) for each in (PretrainedAttributor(model), bundle))
    )
    assert Parity(**bundle.manifest.details["parity"]) == parity
    assert (bundle.score(TEXTS[3:4]).probabilities == exported.probabilities[3]).all()

    # The graph itself, as someone without fpguard would run it.
    windows = [text.windows[0] for text in bundle.encoder.encode(TEXTS)]
    feed = {"input_ids": padded(windows, 7), "attention_mask": padded([[1] * len(w) for w in windows], 0)}
    logits = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed)[0]
    assert softmax(logits) == pytest.approx(exported.probabilities[: len(TEXTS)], abs=tolerance / 10)

    for name in ("model.onnx", "manifest.json", "tokenizer.json"):
        assert not any(
            path in (tmp_path / name).read_bytes() for path in (b".py", bytes(model), b"site-packages")
        )


def test_the_command_takes_unlabelled_texts_and_names_numbered_outputs(cli, model, tmp_path):
    write_jsonl(tmp_path / "texts.jsonl", ({"text": text} for text in TEXTS[:5]))
    done = cli(
        "defend",
        "export",
        model,
        "--texts",
        tmp_path / "texts.jsonl",
        "--out",
        tmp_path / "out",
        "--labels",
        "c,a,b",
    )
    assert done.code == 0 and "float32. 100.0% of 6 labels" in done.out and "20 different texts" in done.err
    assert Bundle(tmp_path / "out").profile.labels == ("c", "a", "b")
    assert Bundle(tmp_path / "out").profile.training is None


def test_a_precision_that_disagrees_gives_way_to_the_next(model, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "_ROTATION", int8._ROTATION * 2)
    monkeypatch.setattr(close_calls, "close_share", lambda _: 0)
    details = export_model(model, TEXTS, tmp_path).manifest.details
    assert details["precision"] == "float32"
    assert [tried["precision"] for tried in details["rejected"]] == ["int8", "rescored", "mixed"]
    with pytest.raises(ModelError, match="int8 export"):
        export_model(model, TEXTS, tmp_path, precision="int8")
    assert Bundle(tmp_path).manifest.details == details


def test_int8_alone_is_not_trusted_with_a_model_that_is_often_unsure(model, tmp_path, monkeypatch):
    for share, precision in [(0, "int8"), (0.05, "rescored")]:
        monkeypatch.setattr(close_calls, "close_share", lambda _, share=share: share)
        assert export_model(model, TEXTS, tmp_path).manifest.details["precision"] == precision


def test_only_close_calls_get_the_exact_logits_whatever_their_batch_mates():
    rough = np.log([[0.44, 0.45, 0.11], [0.1, 0.1, 0.8], [0.43, 0.47, 0.1]]).astype(np.float32)
    exact = rough + np.float32([0.1, 0, 0])

    def lookup(name, table):
        model = onnx.parser.parse_model(
            f"""<ir_version: 10, opset_import: ["": 20]>
            g (int64[texts] rows) => (float[texts, 3] logits) {{ logits = Gather({name}, rows) }}"""
        )
        model.graph.initializer.append(onnx.numpy_helper.from_array(table, name))
        return model

    both = close_calls.with_second_look(lookup("rough", rough), lookup("fine", exact))
    onnx.checker.check_model(both)
    session = onnxruntime.InferenceSession(both.SerializeToString())
    for rows in ([0], [1, 2], [2, 0, 1]):
        (logits,) = session.run(None, {"rows": np.array(rows)})
        assert (logits == np.stack([exact[0], rough[1], rough[2]])[rows]).all()
    assert close_calls.close_share(np.exp(rough)) == 1 / 3


def test_a_graph_that_disagrees_is_never_written(models, tmp_path, monkeypatch):
    folder, _ = models["gpt2"]
    monkeypatch.setattr(graph, "to_onnx", lambda _: models["roberta"][1])
    with pytest.raises(ModelError, match="disagrees"):
        export_model(folder, TEXTS, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".fpguard"]


def test_the_slow_exact_product_is_kept_for_cpus_that_need_it(model, tmp_path, monkeypatch):
    fast = export_model(model, TEXTS, tmp_path, precision="int8").score(TEXTS).probabilities
    for saturates in (False, True):
        monkeypatch.setattr(onnx_attributor, "int8_saturates", lambda saturates=saturates: saturates)
        options = Bundle(tmp_path)._session._session.get_session_options()
        with nullcontext() if saturates else pytest.raises(RuntimeError, match="does not have"):
            options.get_session_config_entry("session.x64quantprecision")
    assert Bundle(tmp_path).score(TEXTS).probabilities == pytest.approx(fast, abs=1e-3)


@pytest.mark.parametrize("precision", ["int8", "rescored", "mixed"])
def test_an_export_keeps_its_parity_on_a_cpu_that_saturates(model, tmp_path, precision):
    bundle = export_model(model, TEXTS, tmp_path, precision=precision)
    exported = onnx.load(tmp_path / "model.onnx")
    assert "MatMulIntegerToFloat" not in {node.op_type for node in exported.graph.node}

    session = onnxruntime.InferenceSession(force_kernel(exported, signed=False).SerializeToString())
    input_ids = np.array(bundle.encoder.encode(TEXTS[:1])[0].windows)
    (logits,) = session.run(None, {"input_ids": input_ids, "attention_mask": np.ones_like(input_ids)})
    assert softmax(logits) == pytest.approx(bundle.score(TEXTS[:1]).probabilities, abs=1e-3)


def with_tokenizer_settings(model, folder, **settings):
    path = shutil.copytree(model, folder) / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    return folder


@pytest.mark.parametrize("model", ["gpt2"], indirect=True)
def test_parity_is_with_all_that_the_tokenizer_feeds_the_model(model, tmp_path):
    inputs = ["input_ids", "token_type_ids", "attention_mask"]  # GPT-2 adds an embedding even for type 0
    typed = with_tokenizer_settings(model, tmp_path / "typed", model_input_names=inputs)
    with pytest.raises(ModelError, match="Audit the transformers model as it is"):
        export_model(typed, TEXTS[:3], tmp_path / "out")


@pytest.mark.parametrize("model", ["gpt2"], indirect=True)
def test_the_tokenizers_own_settings_are_kept(model, tmp_path):
    settings = {"split_special_tokens": True, "truncation_side": "left", "model_max_length": 30}
    changed = with_tokenizer_settings(model, tmp_path / "changed", **settings)
    exported = export_model(changed, TEXTS[:3], tmp_path / "out").score(ODD).probabilities
    assert exported == pytest.approx(PretrainedAttributor(changed).score(ODD).probabilities, abs=1e-5)
    assert (abs(exported - PretrainedAttributor(model).score(ODD).probabilities)[2:].max(axis=1) > 1e-3).all()


def test_the_texts_may_be_a_file_or_records(model, tmp_path):
    records = make_corpus(1)
    for texts in (str(save(tmp_path / "texts.jsonl", records)), records):
        assert export_model(model, texts, tmp_path / "out").manifest.details["parity"]["texts"] == 3 + 1


def test_bad_requests_are_refused_and_the_model_is_left_alone(model, tmp_path, monkeypatch):
    for out, texts, options, message in [
        (model, TEXTS, {}, "not a bundle folder"),
        (tmp_path, ["", " "], {}, "no texts"),
        (tmp_path, TEXTS, {"precision": "int4"}, "no precision"),
        (tmp_path, TEXTS[:3], {"precision": "int8"}, "more texts"),
    ]:
        with pytest.raises(InputError, match=message):
            export_model(model, texts, out, **options)
    monkeypatch.setattr(graph, "_MAX_BYTES", 1000)
    with pytest.raises(ModelError, match="holds at most"):
        export_model(model, TEXTS, tmp_path)
    assert json.loads((model / "config.json").read_text())["model_type"] == "roberta"


@pytest.mark.parametrize(
    ("same", "mean", "largest", "rounded", "passes"),
    [
        (0.99, 0.01, 0.1, True, True),
        (0.98, 0.001, 0.01, True, False),
        (1, 0.02, 0.05, True, False),
        (1, 0.001, 0.3, True, False),
        (1, 0.001, 0.01, False, False),
    ],
)
def test_parity_needs_both_labels_and_probabilities(same, mean, largest, rounded, passes):
    assert Parity(100, same, mean, largest).passes(rounded) == passes


def test_int8_survives_the_huge_channels_of_real_transformers():
    rng = np.random.default_rng(0)
    table, weights = rng.normal(size=(2, 128, 128)).astype(np.float32)
    table[:, 5] += 300
    table[:, 70] *= 50
    weights[[5, 70]] /= 50
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["": 20]>
        g (int64[b, t] input_ids, int64[b, t] attention_mask) => (float[b, t, 128] y)
        { x = Gather(table, input_ids) y = MatMul(x, weights) }"""
    )
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, (table, weights), ("table", "weights")))
    rounded = int8.Quantiser(model, [list(range(64))]).convert(["x"])

    ids = np.arange(64, 128)[None]
    (y,) = onnxruntime.InferenceSession(rounded.SerializeToString()).run(
        None, {"input_ids": ids, "attention_mask": ids}
    )
    exact = table[64:] @ weights
    assert 0 < (y[0] - exact).std() / exact.std() < 0.015  # plain rounding gives about 0.06
