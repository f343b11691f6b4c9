import json
import os
import subprocess
import sys

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSequenceClassification as Classifier
from transformers.integrations import hub_kernels

from fpguard.base.errors import ModelError
from fpguard.models import hub
from tests.tiny_models import save_classifier


def test_only_a_head_that_is_about_to_be_trained_may_be_missing(tmp_path):
    save_classifier(tmp_path, labels=None)
    with pytest.raises(ModelError, match="such as classifier"):
        hub.load_model(Classifier, tmp_path)
    assert hub.load_model(Classifier, tmp_path, new_head=True, num_labels=5).num_labels == 5

    weights = load_file(tmp_path / "model.safetensors")
    kept = {key: value.clone() for key, value in weights.items() if "layer.1.output" not in key}
    save_file(kept, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match=r"layer\.1\.output"):
        hub.load_model(Classifier, tmp_path, new_head=True)


def test_weights_of_the_wrong_shape_are_an_error(tmp_path):
    with pytest.raises(ModelError, match="such as classifier"):
        hub.load_model(Classifier, save_classifier(tmp_path), num_labels=7)


@pytest.mark.parametrize("arch", ["roberta", "gpt2", "deberta"])
def test_a_folder_without_its_tokenizer_is_an_error(tmp_path, arch):
    for file in save_classifier(tmp_path, arch).glob("tokenizer*"):
        file.unlink()
    with pytest.raises(ModelError, match="tokenizer"):
        hub.load_tokenizer(tmp_path)


def test_a_damaged_checkpoint_names_its_folder(tmp_path):
    (save_classifier(tmp_path) / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match=f"Cannot load {tmp_path}"):
        hub.load_model(Classifier, tmp_path)


def test_a_checkpoint_cannot_bring_or_fetch_code(tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr(hub_kernels, "get_kernel", lambda name, **_: fetched.append(name))
    config = save_classifier(tmp_path) / "config.json"
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    planted = {
        "auto_map": {"AutoConfig": "planted.Config", "AutoModelForSequenceClassification": "planted.Model"},
        "attn_implementation": "someone/kernel@main",
    }
    config.write_text(json.dumps(json.loads(config.read_text()) | planted))
    assert type(hub.load_model(Classifier, tmp_path)).__name__ == "RobertaForSequenceClassification"
    assert not fetched
    assert not (tmp_path / "ran").exists()


def test_torchs_threads_soon_stop_spinning_unless_the_user_says_otherwise():
    def spin_count(**chosen):
        others = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
        command = [sys.executable, "-c", "import fpguard, os; print(os.environ['GOMP_SPINCOUNT'])"]
        return int(subprocess.check_output(command, env=others | chosen))

    assert (spin_count(), spin_count(GOMP_SPINCOUNT="7")) == (2000, 7)
