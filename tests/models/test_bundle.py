import io
import json
import os
import pickle
import shutil

import numpy as np
import onnx
import pytest

from fpguard.audit.provenance.reference import FILE, Reference
from fpguard.base.errors import InputError, ModelError
from fpguard.base.files import hash_file
from fpguard.defend.train import train_attributor
from fpguard.models.bundle import MODEL, TOKENIZER, Bundle, add_files, write_bundle
from fpguard.models.loading import load_attributor, load_attributors
from fpguard.models.suite import write_suite
from tests.synthetic import make_corpus

CORPUS = make_corpus(12)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train_attributor(CORPUS, tmp_path_factory.mktemp("trained"), "tfidf")


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained.path, tmp_path / "copy")


def edit_manifest(folder, **changes):
    file = folder / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_a_copy_is_the_same_model_however_it_is_named(trained, copy):
    assert load_attributor(copy).profile.identity == trained.profile.identity
    assert load_attributor(copy / MODEL).profile.training == trained.profile.training


def test_the_manifest_holds_no_training_text(trained):
    assert "council" not in (trained.path / "manifest.json").read_text()


@pytest.mark.parametrize("name", [MODEL, TOKENIZER, "manifest.json"])
def test_a_damaged_file_is_refused(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(ModelError, match=f"{name}.*damaged"):
        Bundle(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": ["beta", "alpha", "gamma"]}, "edited"),
        ({"training": None}, "edited"),
        ({"format_version": 2}, "Upgrade fpguard"),
    ],
)
def test_an_edited_manifest_is_refused(copy, change, message):
    edit_manifest(copy, **change)
    with pytest.raises(ModelError, match=message):
        Bundle(copy)


def test_a_link_cannot_lead_outside(copy, tmp_path):
    (copy / MODEL).symlink_to((copy / MODEL).rename(tmp_path / "elsewhere"))
    with pytest.raises(ModelError, match="outside the bundle"):
        Bundle(copy)


@pytest.mark.parametrize("location", ["../weights", "{folder}/weights", "weights", "link"])
def test_a_graph_cannot_take_weights_from_outside(trained, tmp_path, monkeypatch, location):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(trained.path / MODEL)
    tensor = max(model.graph.initializer, key=lambda each: len(each.raw_data))
    (tmp_path / "weights").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, location.format(folder=tmp_path))
    tensor.ClearField("raw_data")
    files = {MODEL: model.SerializeToString(), TOKENIZER: trained.read_file(TOKENIZER)}
    (shutil.copytree(trained.path, tmp_path / "stranger") / "link").symlink_to(tmp_path / "weights")
    with pytest.raises(ModelError, match="cannot load"):
        write_bundle(tmp_path / "stranger", trained.manifest, files)


def test_training_again_replaces_a_bundle_but_never_a_users_folder(copy, tmp_path):
    assert train_attributor(CORPUS, copy, "stylo").profile.arch == "stylo"
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a bundle folder"):
        train_attributor(CORPUS, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy", "notes.txt"]


def test_a_suite_stands_for_its_members(trained, copy, tmp_path):
    shutil.copytree(copy, tmp_path / "second")
    with pytest.raises(InputError, match="no finished"):
        load_attributors([tmp_path])
    write_suite(tmp_path, ["copy", "second"])
    members = load_attributors([tmp_path])
    assert [member.profile.name for member in members] == ["copy", "second"]
    texts = [CORPUS[0].text]
    np.testing.assert_array_equal(members[1].score(texts).probabilities, trained.score(texts).probabilities)


def test_nan_weights_name_nobody(trained, tmp_path):
    model = onnx.load(trained.path / MODEL)
    floats = [each for each in model.graph.initializer if each.data_type == onnx.TensorProto.FLOAT]
    tensor = max(floats, key=lambda each: len(each.raw_data))
    tensor.raw_data = np.full(tensor.dims, np.nan, np.float32).tobytes()
    files = {MODEL: model.SerializeToString(), TOKENIZER: trained.read_file(TOKENIZER)}
    with pytest.raises(ModelError, match="NaN"):
        write_bundle(tmp_path, trained.manifest, files).score([CORPUS[0].text])


@pytest.mark.parametrize("name", [MODEL, TOKENIZER, FILE])
@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b"PK\x03\x04"])
def test_nonsense_under_the_right_hash_is_explained(copy, name, content):
    with pytest.raises(ModelError):
        Reference.of_bundle(add_files(Bundle(copy), {name: content}))


def test_a_pickle_in_a_reference_is_never_opened(copy, tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    inside = io.BytesIO()
    np.savez(inside, format_version=1, authors=np.array([Planted()]))
    for content in (inside.getvalue(), pickle.dumps(Planted())):
        with pytest.raises(ModelError, match="not a reference that fpguard wrote"):
            Reference.of_bundle(add_files(Bundle(copy), {FILE: content}))
    assert not (tmp_path / "ran").exists()


def test_a_manifest_cannot_name_a_file_outside(trained, copy, tmp_path):
    (tmp_path / "private").write_text("mine")
    files = trained.manifest.files | {"../private": hash_file(tmp_path / "private")}
    edit_manifest(copy, **trained.manifest.model_copy(update={"files": files}).to_json())
    with pytest.raises(ModelError, match="outside the bundle"):
        Bundle(copy).read_file("../private")
