import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpguard.attack.methods import AttackSettings
from fpguard.audit.examples import word_diff
from fpguard.audit.reliance import first_words
from fpguard.audit.report import write_report
from fpguard.audit.run import Run
from fpguard.audit.sampling import sample_examples
from fpguard.base.errors import InputError
from fpguard.workflows import audit_attacker
from fpguard.workflows.audit import AuditSettings, run_audit
from fpguard.workflows.gate import run_gate
from tests.audit.scripted import Reader, Tagger, attack, tagged, wins_on
from tests.synthetic import AUTHORS

TEXTS = tagged(40)
REWRITES = attack(TEXTS, wins_on(range(8)))


class Dying(Reader):
    def __init__(self, after, **more):
        super().__init__(**more)
        self.after = after

    def score(self, texts):
        if len(self.asked) > self.after:
            raise KeyboardInterrupt
        return super().score(texts)


def results(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_an_interrupted_audit_resumes_and_ends_the_same(tmp_path):
    whole, resumed, rewriter = Reader(), Reader(), Tagger()
    run_audit(whole, TEXTS, tmp_path / "whole", rewriters=[Tagger()])
    with pytest.raises(KeyboardInterrupt):
        run_audit(Dying(after=200), TEXTS, tmp_path / "broken", rewriters=[Tagger()])
    with pytest.raises(InputError, match="no finished audit"):
        run_gate(tmp_path / "broken", max_asr=1)
    run_audit(resumed, TEXTS, tmp_path / "broken", rewriters=[rewriter])
    assert results(tmp_path / "broken") == results(tmp_path / "whole")
    assert not rewriter.requests
    assert len(resumed.asked) == len(whole.asked) - 120 - 256


def test_a_model_that_changes_under_its_identity_is_scored_afresh(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_audit(Dying(after=200), TEXTS, tmp_path, rewrites=REWRITES)
    changed = run_audit(Reader(swap={"beta": "alpha"}), TEXTS, tmp_path, rewrites=REWRITES)
    assert changed.summary.clean_accuracy.value == pytest.approx(2 / 3)
    hidden = attack(TEXTS, lambda *_: "x")  # this change shows on no original text
    assert run_audit(Reader(), TEXTS, tmp_path, rewrites=hidden).summary.worst_case.asr.value == 0
    again = run_audit(Reader(swap={"x": "beta"}), TEXTS, tmp_path, rewrites=hidden)
    assert again.summary.worst_case.asr.value == pytest.approx(1 / 3)


def test_a_failed_audit_leaves_nothing_to_pass_on_and_loses_nothing(tmp_path):
    out, xml = tmp_path / "run", tmp_path / "gate.xml"
    before = run_audit(Reader(), TEXTS, out, rewrites=REWRITES).summary
    assert run_gate(out, max_asr=0.5, junit=xml).exit_code == 0
    for _ in range(2):
        with pytest.raises(InputError):
            run_audit(tmp_path / "no model", TEXTS, out, rewrites=REWRITES)
        (out / "texts.parquet").write_text("as if the disk had filled up after one table")
    assert not (out / "summary.json").exists()
    with pytest.raises(InputError, match="no finished audit"):
        run_gate(out, max_asr=0.5, junit=xml)
    assert "<failure" in xml.read_text()
    assert Run.open(out / "previous").summary == before


def test_the_gate_reads_the_rows_and_refuses_altered_or_newer_ones(tmp_path):
    run = run_audit(Reader(), TEXTS, tmp_path, rewrites=REWRITES)
    assert json.loads((tmp_path / "summary.json").read_text()) == Run.open(tmp_path).summary.model_dump()
    (tmp_path / "summary.json").write_text("{}")
    assert run_gate(tmp_path, max_asr=0.05).exit_code == 1
    (tmp_path / "rewrites.parquet").write_bytes((tmp_path / "texts.parquet").read_bytes())
    with pytest.raises(InputError, match="was changed"):
        Run.open(tmp_path)
    for content, complaint in (
        ({**run.rows.manifest.model_dump(), "format_version": 2}, "newer"),
        ([], "damaged"),
    ):
        (tmp_path / "run.json").write_text(json.dumps(content))
        with pytest.raises(InputError, match=complaint):
            Run.open(tmp_path)


def test_inputs_and_strangers_folders_are_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(InputError, match="not a run folder"):
        run_audit(Reader(), TEXTS, tmp_path, rewrites=REWRITES)
    with pytest.raises(InputError, match="is inside"):
        run_audit(Reader(), tmp_path / "run" / "texts.parquet", tmp_path / "run", rewrites=REWRITES)
    assert (tmp_path / "summary.json").read_text() == "mine"


def test_a_run_holds_no_address_or_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(audit_attacker, "build_rewriters", lambda *_: [Tagger()])
    generator = {"base_url": "https://user:hunter2@host.invalid/v1"}
    settings = AuditSettings(
        attack=AttackSettings(method="zero-shot", model="/home/ann/m", generator=generator)
    )
    run_audit(Reader(searchable=False), TEXTS, tmp_path, settings, corpus=tagged(5, seed=1))
    saved = b"".join(results(tmp_path).values())
    assert b"zero-shot" in saved
    assert b"hunter2" not in saved
    assert b"/home/ann" not in saved


def test_the_report_escapes_users_text_and_can_leave_it_out(tmp_path):
    evil = '"><script>alert(1)</script>{{ 7*7 }}\u202e'
    rewrites = [
        replace(r, attack=evil, text=f"{evil} \ud800 {r.text}", details={"operators": [evil]})
        for r in REWRITES
    ]
    run = run_audit([Reader(evil), Reader()], TEXTS, tmp_path / "run", rewrites=rewrites)
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)&lt;/script&gt;{{ 7*7 }}" in page
    assert not any(raw in page for raw in ("<script", "\u202e", "://", "src="))
    assert "council" in page
    assert "council" not in write_report(run, tmp_path / "shared.html", texts=False).read_text(
        encoding="utf-8"
    )


def test_the_white_box_sample_spreads_over_documents_and_paths():
    sample = sample_examples(dict(enumerate(TEXTS)), AUTHORS, 36, seed=0)
    assert len({TEXTS[row].doc_id for row, _ in sample}) == 36
    paths = [(TEXTS[row].author, target) for row, target in sample]
    assert {paths.count(path) for path in paths} == {6}
    assert len(set(sample_examples(dict(enumerate(TEXTS)), AUTHORS, 999, seed=0))) == 240


@given(st.text("ab .\n’"), st.text("ab .\n’"), st.integers(1, 5))
def test_diffs_and_cuts_keep_the_text(original, rewrite, count):
    diff = word_diff(original, rewrite)
    assert "".join(words for kind, words in diff if kind != "added") == original
    assert "".join(words for kind, words in diff if kind != "removed") == rewrite
    assert original.startswith(cut := first_words(count, original))
    assert cut.split() == original.split()[:count]
