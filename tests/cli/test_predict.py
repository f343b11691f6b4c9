import json
import shutil
from dataclasses import replace

import pytest

from fpguard.base.errors import ModelError
from fpguard.defend.train import train_attributor
from fpguard.workflows.predict import predict
from tests.audit.scripted import Reader
from tests.synthetic import make_corpus

TEXTS = make_corpus(2, seed=1)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return train_attributor(make_corpus(30), tmp_path_factory.mktemp("bundle")).path


@pytest.fixture
def table(tmp_path):
    rows = [{"id": 1, "text": TEXTS[1].text}, {"id": 2, "text": ""}, {"id": 3, "text": TEXTS[0].text}]
    (tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "texts.jsonl"


def test_one_row_for_each_text_in_order(cli, bundle, table, tmp_path):
    printed = cli("predict", bundle, table)
    rows = [json.loads(line) for line in printed.out.splitlines()]
    assert [row["label"] for row in rows] == ["beta", None, "alpha"]
    assert sum(rows[0]["probabilities"].values()) == pytest.approx(1)
    assert cli("predict", bundle, table, "--out", tmp_path / "out.jsonl").code == 0
    assert (tmp_path / "out.jsonl").read_text() == printed.out


def test_errors_exit_with_2_and_lose_nothing(cli, bundle, table):
    before = table.read_bytes()
    for arguments, message in [
        ((bundle, table, "--out", table), "also an input"),
        ((bundle, table, "--out", bundle / "manifest.json"), "also an input"),
        ((bundle, table, "--labels", "a,b,c"), "does not apply"),
        ((bundle, table, "--load", "colour=red"), "not a known key"),
        ((bundle.parent / "absent", table), "does not exist"),
    ]:
        outcome = cli("predict", *arguments)
        assert (outcome.code, outcome.out) == (2, "")
        assert message in outcome.err
    assert table.read_bytes() == before


def test_predictions_may_be_written_again_into_the_folder_of_texts(cli, bundle, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS[0].text)
    assert [cli("predict", bundle, tmp_path, "--out", tmp_path / "out.jsonl").code for _ in "12"] == [0, 0]


def test_predictions_stream(bundle):
    def endless():
        while True:
            yield TEXTS[0].text

    assert next(predict(bundle, endless())).label == "alpha"


def test_nan_scores_are_never_given_a_label():
    class Broken(Reader):
        def score(self, texts):
            scores = super().score(texts)
            return replace(scores, probabilities=scores.probabilities * float("nan"))

    with pytest.raises(ModelError, match="NaN"):
        next(predict(Broken(), ["<beta>"]))


def test_what_a_model_prints_stays_out_of_the_rows(cli, table, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend("unused")  # so that the search path is restored
    model = "print('Loading')\ndef ask(texts): return print('Asked') or [{'a': 0.9, 'b': 0.1} for _ in texts]"
    (tmp_path / "chatty.py").write_text(model)
    outcome = cli("predict", tmp_path / "chatty.py:ask", table)
    assert [json.loads(line)["label"] for line in outcome.out.splitlines()] == ["a"] * 3
    assert "Loading" in outcome.err


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "manifest.json"])
def test_an_edited_bundle_is_an_error(cli, bundle, table, tmp_path, name):
    file = shutil.copytree(bundle, tmp_path / "edited") / name
    file.write_bytes(file.read_bytes().replace(b"a", b"b", 40)[:-1] + b" ")
    outcome = cli("predict", file.parent, table)
    assert (outcome.code, outcome.out, outcome.err.startswith(f"Error: {file}")) == (2, "", True)


def test_of_several_launched_processes_one_shows_progress(cli, bundle, table, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, shown in (("0", "Predicting...\n"), ("1", "")):
        monkeypatch.setenv("RANK", rank)
        assert cli("predict", bundle, table).err == shown
