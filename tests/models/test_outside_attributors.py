import json

import joblib
import numpy as np
import onnx
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from tokenizers import Tokenizer, models, pre_tokenizers

from fpguard.base.errors import InputError, ModelError
from fpguard.models.linear.onnx_builder import FLOAT, Graph
from fpguard.models.loading import LoadOptions, load_attributor
from tests.models.string_onnx import convert_pipeline
from tests.synthetic import AUTHORS, make_corpus

CORPUS = make_corpus(20)
TEXTS, TRUTH = [text.text for text in CORPUS], [text.author for text in CORPUS]
ROW = {"b": 0.7, "a": 0.2, "c": 0.1}


def by_label(attributor, text="any text"):
    scores = attributor.score([text])
    return dict(zip(scores.labels, scores.probabilities[0], strict=True))


@pytest.fixture(scope="module")
def pipeline():
    return make_pipeline(TfidfVectorizer(), LogisticRegression(alpha=0.02)).fit(TEXTS, TRUTH)


@pytest.mark.parametrize(
    ("answer", "labels"),
    [
        (ROW, None),
        (ROW, ("c", "a", "b")),
        ([0.7, 0.2, 0.1], ("b", "a", "c")),
        ([70, 20, 10], ("b", "a", "c")),
        (np.log([0.7, 0.2, 0.1]) + 5, ("b", "a", "c")),
        ([{"label": label, "score": score} for label, score in ROW.items()], None),
        ([{"label": "b", "score": 0.7}, {"label": "a", "score": 0.2}], ("a", "b", "c")),
        ({"label": "b", "probabilities": ROW}, None),
        ({"labels": list(ROW), "scores": list(ROW.values())}, None),
        ({"labels": list(ROW), "scores": list(ROW.values())}, ("a", "b", "c")),
        ({"LABEL_2": 0.1, "LABEL_0": 0.7, "LABEL_1": 0.2}, ("b", "a", "c")),
    ],
)
def test_every_shape_of_answer_means_the_same(answer, labels):
    attributor = load_attributor(lambda texts: [answer] * len(texts), LoadOptions(labels=labels))
    assert by_label(attributor) == pytest.approx(ROW)


def test_bare_labels_and_abstentions():
    def name(texts):
        return [None if text == "?" else "b" for text in texts]

    assert load_attributor(name, LoadOptions(labels=("a", "b"))).score(["?", "x"]).named() == [None, "b"]
    with pytest.raises(InputError, match="--labels"):
        load_attributor(name)


def test_a_label_map_renames_and_a_wrong_one_is_refused():
    def ask(texts):
        return [ROW] * len(texts)

    assert by_label(load_attributor(ask, LoadOptions(label_map={"b": "beta"})))["beta"] == pytest.approx(0.7)
    for options, message in [
        (LoadOptions(label_map={"z": "beta"}), "names `z`"),
        (LoadOptions(label_map={"a": "b"}), "must differ"),
        (LoadOptions(labels=("x", "y", "z")), "--label-map"),
        (LoadOptions(timeout=5), "`timeout` does not apply"),
    ]:
        with pytest.raises(InputError, match=message):
            load_attributor(ask, options)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda texts: [[np.nan, 1.0]] * len(texts), "NaN"),
        (lambda texts: [[0.5, 0.5]], "must answer 4 texts"),
        (lambda texts: [[0.2, 0.3, 0.5]] * len(texts), "3 scores for 2 labels"),
        (lambda texts: ["z"] * len(texts), "`z` is not among"),
        (lambda texts: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_unusable_answers_are_explained(ask, message):
    with pytest.raises(ModelError, match=message):
        load_attributor(ask, LoadOptions(labels=("a", "b")))


def test_scikit_learn_pipelines_keep_their_own_answers(pipeline):
    np.testing.assert_allclose(
        load_attributor(pipeline).score(TEXTS).probabilities, pipeline.predict_proba(TEXTS)
    )
    two_authors = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(TEXTS, [int(a == "beta") for a in TRUTH])
    named = load_attributor(two_authors, LoadOptions(labels=("other", "beta"))).score([*TEXTS, "hi"]).named()
    assert named == [("other", "beta")[i] for i in two_authors.predict([*TEXTS, "hi"])]


def test_a_pickle_opens_only_on_request(pipeline, tmp_path):
    joblib.dump(pipeline, tmp_path / "model.joblib")
    with pytest.raises(InputError, match="--allow-pickle"):
        load_attributor(tmp_path / "model.joblib")
    assert (
        load_attributor(tmp_path / "model.joblib", LoadOptions(allow_pickle=True)).profile.labels == AUTHORS
    )


@pytest.mark.parametrize("spec", ["users_model:ask", "users_model.py:ask"])
def test_python_names(tmp_path, monkeypatch, spec):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("unused")  # so that the search path is restored
    (tmp_path / "users_model.py").write_text(f"ROW = {ROW}\ndef ask(texts): return [ROW for _ in texts]")
    assert by_label(load_attributor(spec)) == pytest.approx(ROW)


def test_a_mistyped_path_is_not_taken_for_a_hub_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    for spec in ("models/stylo", "stylo", "./other/stylo", "other/model.onnx"):
        with pytest.raises(InputError, match="does not exist"):
            load_attributor(spec)


@pytest.mark.parametrize(("zipmap", "shape"), [(True, "[texts, 1]"), (False, "[texts]"), (False, "[1]")])
def test_an_onnx_model_that_takes_strings(pipeline, tmp_path, zipmap, shape):
    onnx.save(convert_pipeline(pipeline, shape, zipmap), tmp_path / "m.onnx")
    scores = load_attributor(tmp_path / "m.onnx").score(TEXTS)
    assert scores.named() == pipeline.predict(TEXTS).tolist()
    assert scores.probabilities == pytest.approx(pipeline.predict_proba(TEXTS), abs=1e-5)


@pytest.fixture
def counting_model(tmp_path):
    """Its two logits are the numbers of `yes` and of `no` among the first four words."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "yes": 1, "no": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(4)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    graph = Graph()
    votes = graph.op("Gather", np.array([[-1, -1], [1, 0], [0, 1]], np.float32), graph.input_ids)
    logits = graph.op("ReduceSum", votes, [1], keepdims=0)
    (tmp_path / "m.onnx").write_bytes(graph.to_model({"logits": (logits, FLOAT, ["batch", 2])}))
    return tmp_path / "m.onnx"


def test_an_onnx_model_over_tokens_keeps_its_truncation_and_gains_nothing(counting_model):
    attributor = load_attributor(counting_model, LoadOptions(labels=("yes", "no")))
    scores = attributor.score(["no", "yes yes yes no no no no no", "y\u200bes y\u200bes no"])
    assert scores.named() == ["no", "yes", "yes"]
    assert scores.probabilities[1, 0] == pytest.approx(1 / (1 + np.exp(-2)))
    assert scores.probabilities[2, 0] == 0.5
    assert scores.unread.tolist() == pytest.approx([0, 0.5, 3 / 7])


def test_a_graph_gets_the_inputs_that_it_declares_and_no_others(counting_model):
    def taking(name):
        model = onnx.load(counting_model)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.INT32, ["b", "t"]))
        onnx.save(model, counting_model)
        return load_attributor(counting_model, LoadOptions(labels=("yes", "no")))

    for name in ("token_type_ids", "attention_mask"):
        assert taking(name).score(["no", "yes yes no"]).named() == ["no", "yes"]
    with pytest.raises(ModelError, match="takes `pixel_values`"):
        taking("pixel_values")


def test_an_onnx_model_takes_its_labels_from_the_config_beside_it(counting_model):
    with pytest.raises(InputError, match="--labels"):
        load_attributor(counting_model)
    counting_model.with_name("config.json").write_text(json.dumps({"id2label": {"1": "no", "0": "yes"}}))
    assert load_attributor(counting_model, LoadOptions(labels=("no", "yes"))).score(["no"]).named() == ["no"]


def test_an_identity_covers_weights_beside_the_graph_and_how_texts_are_read(counting_model):
    def identity(**options):
        return load_attributor(counting_model, LoadOptions(labels=("yes", "no"), **options)).profile.identity

    model = onnx.load(counting_model)
    (votes,) = [tensor for tensor in model.graph.initializer if list(tensor.dims) == [3, 2]]
    weights = counting_model.with_name("m.onnx.data")
    weights.write_bytes(votes.raw_data)
    onnx.external_data_helper.set_external_data(votes, weights.name)
    votes.ClearField("raw_data")
    counting_model.write_bytes(model.SerializeToString())
    before = [identity(), identity(), identity(max_tokens=3), identity(outputs="logits")]
    weights.write_bytes((-np.frombuffer(weights.read_bytes(), np.float32)).tobytes())
    assert before[0] == before[1]
    assert len({*before, identity()}) == 4


def test_a_reply_may_leave_its_labels_null():
    attributor = load_attributor(
        lambda texts: {"labels": None, "scores": [{"a": 0.2, "b": 0.8}] * len(texts)}
    )
    assert attributor.score(["x"]).named() == ["b"]
