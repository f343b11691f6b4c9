import json
import shutil
from pathlib import Path

import pytest

from fpguard.audit.gate import require_limits
from fpguard.audit.run import Run
from fpguard.defend.train import train_attributor
from fpguard.workflows.gate_policy import Policy
from tests.synthetic import make_corpus, save

EXAMPLES = Path(__file__).parents[2] / "defend"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    train_attributor(make_corpus(40, seed=1), folder / "model")
    save(folder / "attacker.jsonl", make_corpus(30, seed=2))
    save(folder / "test.jsonl", make_corpus(32, seed=3))
    return folder


def test_audit_gate_and_report(cli, project, tmp_path):
    run = tmp_path / "run"
    texts, corpus = project / "test.jsonl", project / "attacker.jsonl"
    done = cli(
        "audit",
        project / "model",
        "--texts",
        texts,
        "--corpus",
        corpus,
        "--out",
        run,
        "--white-box-queries",
        1000,
    )
    assert (done.code, done.out.splitlines()[0][:29]) == (0, "Rewriting a text made model c")
    summary = json.loads((run / "summary.json").read_text())
    edits = summary["attacks"]["edits"]
    for rate in (summary["clean_accuracy"], edits["asr"], edits["source_evasion"], edits["faithful_asr"]):
        assert list(rate) == ["value", "low", "high"]
    assert edits["asr"]["low"] > edits["no_rewrite_asr"]["high"]
    assert list(summary["attacks"]) == ["edits"]
    assert 0 < summary["white_box"]["model"]["queries"] <= 1000

    limits = (1, 0.05, (edits["asr"]["low"] + edits["asr"]["high"]) / 2, 30, "nan")
    assert [cli("gate", run, "--max-asr", limit).code for limit in limits] == [0, 1, 3, 2, 2]
    assert [cli("gate", run).code, cli("gate", "--max-asr", 0.5).code] == [2, 2]

    made = {name: (run / name).read_bytes() for name in ("summary.json", "report.html")}
    for name in made:
        (run / name).unlink()
    assert cli("report", run).out == done.out
    assert {name: (run / name).read_bytes() for name in made} == made


def test_without_a_corpus_the_texts_are_split(cli, project, tmp_path):
    options = "--method", "unicode", "--white-box-queries", 1000
    assert (
        cli("audit", project / "model", "--texts", project / "test.jsonl", "--out", tmp_path, *options).code
        == 0
    )
    summary = Run.open(tmp_path).summary
    assert (summary.documents, summary.texts, list(summary.white_box)) == (16, 48, ["model"])


def test_a_policy_audits_and_gates_with_paths_relative_to_itself(cli, project, tmp_path, monkeypatch):
    folder = shutil.copytree(project, tmp_path / "project")
    rows = [
        {"doc_id": text.doc_id, "source": text.author, "text": f"Well. {text.text}"}
        for text in make_corpus(32, seed=3)
    ]
    (folder / "rewrites.jsonl").write_text("\n".join(map(json.dumps, rows)))
    inputs = (
        '[audit]\nattributors = "model"\ntexts = "test.jsonl"\nrewrites = ["rewrites.jsonl"]\nout = "run"\n'
    )
    (folder / "first.toml").write_text(f"max_asr = 0.5\n{inputs}")
    (folder / "next.toml").write_text(f'baseline = "old"\nmax_regression = 0.2\n{inputs}')
    monkeypatch.chdir(tmp_path)

    done = cli("gate", "--policy", "project/first.toml", "--junit", "gate.xml", "--markdown", "gate.md")
    assert (done.code, done.out[:4]) == (0, "PASS")
    assert 'failures="0"' in Path("gate.xml").read_text()
    assert "**PASS" in Path("gate.md").read_text()
    assert cli("gate", "project/run", "--policy", "project/first.toml", "--max-asr", 0).code in (1, 3)
    assert (
        "also an input" in cli("gate", "--policy", "project/first.toml", "--junit", "project/first.toml").err
    )
    (folder / "run").rename(folder / "old")
    assert cli("gate", "--policy", "project/next.toml").code == 0
    assert "its baseline" in cli("gate", "project/old", "--policy", "project/next.toml").err


@pytest.mark.parametrize("name", ["gate.toml", "gate-strict.toml", "gate-endpoint.toml"])
def test_the_example_policies_are_valid(name):
    policy = Policy.read(EXAMPLES / name)
    require_limits(policy, policy.baseline is not None)
    assert policy.audit.out.parent.parent == EXAMPLES
