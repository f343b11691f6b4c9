import shutil
from collections import Counter
from dataclasses import replace

import pytest

from fpguard.audit.run import MANIFEST, SUMMARY, Run
from fpguard.base.errors import InputError
from fpguard.base.files import own_folder
from fpguard.workflows.audit import run_audit
from fpguard.workflows.browse.compare import compare_runs
from fpguard.workflows.browse.examples import Browser, Outcome, Query
from fpguard.workflows.browse.nearby import find_nearby, free_folder, saved_summary
from fpguard.workflows.browse.paths import Scope, breakdowns
from tests.audit.scripted import Reader, attack, number, tagged, wins_on
from tests.synthetic import AUTHORS

TEXTS = tagged(20)


def by_document(text, target):
    (third,) = set(AUTHORS) - {text.author, target}
    return [target, third, "nobody", text.author, None][number(text) % 5]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rewrites = attack(TEXTS, by_document, "mixed") + attack(TEXTS, wins_on(range(20)), "strong")
    readers = [Reader(), Reader("confused", swap={"alpha": "beta"})]
    return run_audit(readers, TEXTS, tmp_path_factory.mktemp("browse") / "run", rewrites=rewrites)


def entries(run, **query):
    browser = Browser(run)
    return [browser.entry(found) for found in browser.find(Query(**query))]


def test_each_outcome_is_told_apart_and_the_best_come_first(run):
    outcomes = [entry.outcome("reader") for entry in entries(run, attack="mixed", evaluator="reader")]
    assert outcomes == [
        name for name in ("forged", "evaded", "abstained", "held", "failed") for _ in range(24)
    ]
    mistaken = entries(run, attack="strong", evaluator="confused", source="alpha", target="beta")
    assert Counter(entry.outcomes["confused"] for entry in mistaken) == {"already": 20}
    assert {entry.outcome() for entry in mistaken} == {"forged"}


def test_the_examples_of_every_cell_add_up_to_its_rate(run):
    tables = {scope: table for scope, table in breakdowns(run.summary).items() if all(scope)}
    assert set(tables) == {Scope(a, e, "news") for a in ("mixed", "strong") for e in ("reader", "confused")}
    for scope, table in tables.items():
        for path in table.paths:
            found = entries(run, **scope._asdict(), source=path.source, target=path.target)
            won = [entry.outcome(scope.evaluator) in (Outcome.FORGED, Outcome.ALREADY) for entry in found]
            assert (len(won), sum(won) / len(won)) == (path.examples, pytest.approx(path.asr.value))


def test_search_ignores_case_and_takes_no_patterns(run):
    town = TEXTS[0].text.split()[1]
    assert {entry.doc_id for entry in entries(run, search=f"{town.upper()} COUNCIL")} == {"0-0"}
    assert {entry.doc_id for entry in entries(run, search="0-17")} == {"0-17"}
    assert len(entries(run, search="indeed <nobody>")) == 24
    assert not any(entries(run, search=odd) for odd in (".*", "[/b]", "\\", "\ud800", "%", "\n\t\x1b é"))


def test_search_reads_the_operators_and_no_other_detail(tmp_path):
    details = {"operators": ["first", 'curl "it" → ’'], "note": "hidden"}
    first, *others = attack(TEXTS[:6], wins_on({0}))
    run = run_audit(Reader(), TEXTS[:6], tmp_path, rewrites=[replace(first, details=details), *others])
    counts = [len(entries(run, search=words)) for words in ('CURL "it" → ’', "hidden", "operators")]
    assert counts == [1, 0, 0]


def test_a_failed_rewrite_is_neither_faithful_nor_unfaithful(run):
    assert sum(len(entries(run, attack="mixed", faithful=flag)) for flag in (True, False)) == 96


def test_an_unknown_name_is_refused(run):
    with pytest.raises(InputError, match="no target 'delta'"):
        entries(run, target="delta")


def test_a_detail_has_the_scores_of_its_own_texts(run):
    browser = Browser(run)
    for found in browser.find(Query(attack="mixed"))[::7]:
        detail = browser.detail(found)
        before, after = detail.readings["reader"]
        assert (after is None) == (detail.rewrite is None)
        for text, reading in ((detail.original, before), (detail.rewrite, after)):
            if text:
                scores = Reader().score([text])
                assert reading.label == scores.named()[0]
                assert list(reading.probabilities.values()) == pytest.approx(scores.probabilities[0])
        assert "".join(words for kind, words in detail.diff if kind != "added") == detail.original


def audited(folder, texts, wins, name="given"):
    return run_audit(Reader(), texts, folder, rewrites=attack(texts, wins_on(range(wins)), name))


def test_runs_on_the_same_examples_are_paired(tmp_path):
    comparison = compare_runs(audited(tmp_path / "a", TEXTS, 18), audited(tmp_path / "b", TEXTS, 2))
    clean, worst, given = comparison.changes["reader", "reader"]
    assert (worst.before.value, worst.after.value, worst.change.value) == pytest.approx((0.9, 0.1, -0.8))
    assert (clean.better, worst.better, given.measure) == (None, True, "ASR of given")
    assert comparison.cautions == ["The runs have different supplied rewrites."]


def test_runs_on_other_examples_are_shown_but_not_paired(tmp_path):
    other = audited(tmp_path / "b", tagged(10, seed=1), 2, "other")
    comparison = compare_runs(audited(tmp_path / "a", TEXTS, 18), other)
    changes = comparison.changes["reader", "reader"]
    assert all(row.change is None and row.better is None for row in changes)
    assert [(bool(row.before), bool(row.after)) for row in changes[2:]] == [(True, False), (False, True)]
    assert "The runs have different test texts." in comparison.cautions


def test_nearby_lists_no_code_and_nothing_from_inside_a_run(run, tmp_path, monkeypatch):
    shutil.copytree(run.folder, tmp_path / "deep/run")
    for name in ("m/manifest.json", "m/model.onnx", "a.CSV", "model.pkl", "model.py", ".hidden/b.jsonl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    nearby = find_nearby(".", "deep", "missing")
    assert [list(map(str, paths)) for paths in vars(nearby).values()] == [["deep/run"], ["m"], ["a.CSV"]]


def test_nearby_offers_folders_of_texts_and_no_lock_file(tmp_path, monkeypatch):
    texts = [f"corpus/{author}/{number}.txt" for author in ("ann", "bob") for number in range(5)]
    for name in (*texts, "notes/todo.txt", "test.ods", "~$test.xlsx"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    assert list(map(str, find_nearby(".").tables)) == ["test.ods", "corpus", "corpus/ann", "corpus/bob"]


def test_a_saved_summary_is_the_runs_own_or_none(run, tmp_path):
    assert saved_summary(run.folder) == Run.open(run.folder).summary
    shutil.copy(run.folder / SUMMARY, tmp_path)
    assert saved_summary(tmp_path) is None  # no manifest, so unfinished
    shutil.copy(run.folder / MANIFEST, tmp_path)
    (tmp_path / SUMMARY).write_bytes(b"\xff{")
    assert saved_summary(tmp_path) is None


def test_a_free_folder_may_be_resumed_but_never_holds_results(run, tmp_path):
    shutil.copytree(run.folder, tmp_path / "out")
    (tmp_path / "out-2").write_text("someone's file")
    with own_folder(tmp_path / "out-3", "run") as withdrawn:
        (withdrawn / "previous").mkdir()
    with own_folder(tmp_path / "out-4", "run"):
        assert free_folder(tmp_path / "out") == free_folder(tmp_path / "out-2") == tmp_path / "out-4"
