"""Files that version 1 saved still open. They are made from `synthetic.py`, and are never regenerated."""

import json
import math
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from fpguard import Run, predict, read_rewrites, run_gate, write_report
from fpguard.attack.bank.file import read_bank
from fpguard.attack.student.examples import read_pairs
from fpguard.attack.student.rewriter import read_card
from fpguard.audit.provenance.reference import Reference
from fpguard.defend.hardening.settings import Hardening
from fpguard.models import suite
from fpguard.models.generators.cache import CachedGenerator
from fpguard.models.generators.protocol import Decoding, Message
from fpguard.models.manifest import Manifest
from fpguard.workflows.browse.nearby import saved_summary
from fpguard.workflows.pipeline.costs import read_costs
from tests.synthetic import AUTHORS, make_corpus

STORED = Path(__file__).parent / "stored" / "1"


def test_a_run_gives_its_figures_its_report_and_a_decision_under_a_policy(tmp_path):
    run = Run.open(shutil.copytree(STORED / "run", tmp_path / "run"))
    edits = run.summary.attacks["edits"]
    assert (run.summary.clean_accuracy.value, edits.asr.value, edits.no_rewrite_asr.value) == (1, 1, 0)
    write_report(run, tmp_path / "page.html")
    assert "council" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert run_gate(run, policy=STORED / "policy.toml").exit_code == 1


def test_a_runs_summary_gives_the_tui_its_first_look():
    assert saved_summary(STORED / "run").attacks["edits"].asr.value == 1


def test_a_cache_of_generations_answers_without_its_model(tmp_path, monkeypatch):
    monkeypatch.setenv("FPGUARD_CACHE", str(shutil.copytree(STORED / "cache", tmp_path / "cache")))
    generator = CachedGenerator("m", SimpleNamespace(identity="stored"))
    [answer] = generator.generate([[Message("user", "A question?")]], Decoding(8))
    assert answer.text == "An answer."


def test_a_bundles_manifest_and_reference():
    """The project keeps no trained weights, so the graph is left out and the witness's are zeros."""
    folder = STORED / "bundle"
    manifest = Manifest.read(folder / "manifest.json")
    assert (manifest.arch, manifest.labels) == ("stylo", AUTHORS)
    assert manifest.training is not None

    reference = Reference.of_bundle(SimpleNamespace(read_file=lambda name: (folder / name).read_bytes()))
    assert tuple(reference.authors) == AUTHORS
    # Its own texts must still measure as they did, or old references would accuse genuine batches.
    again, _ = reference.read(make_corpus(24, seed=1))
    assert sorted(again.habits.round(4).tolist()) == sorted(reference.sample.habits.round(4).tolist())


def test_a_suites_members_and_a_hardened_bundles_record(monkeypatch):
    monkeypatch.setattr(suite, "Bundle", lambda folder: folder.name)
    assert suite.open_suite(STORED / "suite") == ["stylo", "tfidf"]
    record = Hardening.parse(json.loads((STORED / "hardening.json").read_bytes()))
    assert (record.round, record.forgeries) == (1, 72)


def counting_graph():
    """Each label's logit is the count of one character, H, ’ or ;. The stored manifest holds its hash."""
    nodes = [
        helper.make_node("Gather", ["constant_0", "input_ids"], ["Gather_0"]),
        helper.make_node("ReduceSum", ["Gather_0", "constant_1"], ["ReduceSum_1"], keepdims=0),
        helper.make_node("Identity", ["ReduceSum_1"], ["logits"]),
    ]
    constants = [np.eye(5, 3, -2, np.float32), np.array([1], np.int64)]
    graph = helper.make_graph(
        nodes,
        "fpguard",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 3])],
        [numpy_helper.from_array(value, f"constant_{n}") for n, value in enumerate(constants)],
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 4)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def test_a_whole_bundle_opens_and_scores(tmp_path):
    bundle = shutil.copytree(STORED / "typed-bundle", tmp_path / "bundle")
    (bundle / "model.onnx").write_bytes(counting_graph())  # the project keeps no model files
    words = "one two three four five six seven eight nine ten"
    texts = [f"{words} Н", f"{words}’s’", f"{words}; ;;", "Too short;"]  # a Cyrillic Н, for the cleaning
    rows = list(predict(bundle, texts))
    assert [row.label for row in rows] == [*AUTHORS, None]
    best = [max(row.probabilities.values()) for row in rows[:3]]
    assert best == pytest.approx([math.exp(count) / (math.exp(count) + 2) for count in (1, 2, 3)])


def test_rewrites_and_pairs():
    rewrites = read_rewrites(STORED / "rewrites.jsonl")
    assert len({(row.source, row.target) for row in rewrites}) == 6
    assert all(row.details["operators"] for row in rewrites)
    chosen = {pair.chosen for pair in read_pairs(STORED / "pairs", "sft")}
    assert len(chosen & {row.text for row in rewrites}) == 6  # the other document went to validation


def test_a_bank_an_adapters_card_and_a_pipelines_costs():
    (path,) = read_bank(STORED / "bank.json").paths
    assert [operator.kind for operator in path.operators] == ["RESTRUCTURE"]
    assert read_card(STORED / "adapter").targets == ("alpha", "beta")
    assert [(cost.name, cost.items) for cost in read_costs(STORED / "pipeline")] == [
        ("split", None),
        ("teacher", 2526),
    ]
