from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpguard.attack import runner
from fpguard.attack.rewriter import Proposal
from fpguard.attack.runner import Shard, check_corpus, rewrite_each, rewrite_texts
from fpguard.base.errors import InputError
from fpguard.corpus.records import Text
from tests.synthetic import AUTHORS, make_corpus

TEXTS = make_corpus(5)


class Marker:
    """Appends the target's name, and remembers what it was asked."""

    name = "mark"

    def __init__(self, targeted=True, identity="one", answer=None, dies_after=None):
        self.targeted, self.identity, self.dies_after, self.calls = targeted, identity, dies_after, []
        self.answer = answer or (lambda r: Proposal(f"{r.text} {r.target}", details={"pair": (1, 2)}))

    def rewrite(self, requests):
        if len(self.calls) == self.dies_after:
            raise KeyboardInterrupt
        self.calls.append(list(requests))
        return [self.answer(request) for request in requests]

    @property
    def asked(self):
        return [request for call in self.calls for request in call]


def test_one_row_for_each_text_and_other_author_in_order(tmp_path):
    rows = rewrite_texts(Marker(), TEXTS, AUTHORS[::-1], folder=tmp_path)
    assert [(row.doc_id, row.source, row.target, row.original, row.text) for row in rows] == [
        (text.doc_id, text.author, target, text.text, f"{text.text} {target}")
        for text in TEXTS
        for target in AUTHORS
        if target != text.author
    ]


def test_texts_with_a_target_each_share_the_chunks_of_a_run_for_that_target(tmp_path):
    jobs = [(text, "gamma" if text.author == "alpha" else "alpha") for text in TEXTS]
    jobs.append((Text("blank", "beta", ""), "gamma"))
    rows, again = rewrite_each(Marker(), jobs, tmp_path), Marker()
    assert rows == [
        row
        for target in ("alpha", "gamma")
        for row in rewrite_texts(again, [t for t, aim in jobs if aim == target], [target], folder=tmp_path)
    ]
    assert len(rows) == len(jobs) and rows[-1].failure and not again.calls


def test_an_untargeted_rewriter_runs_once_a_text_and_fills_every_target(tmp_path):
    rewriter = Marker(targeted=False)
    rows = rewrite_texts(rewriter, TEXTS[:1], AUTHORS, folder=tmp_path)
    assert [request.target for request in rewriter.asked] == [None]
    assert [row.target for row in rows] == ["beta", "gamma"]
    assert rows[0].text == rows[1].text


@pytest.mark.parametrize(
    ("proposal", "reason"),
    [
        (Proposal(None, "refused"), "refused"),
        (Proposal("half", "cut_off"), "cut_off"),
        (Proposal(" \n"), "empty"),
    ],
)
def test_a_failure_is_a_row_with_a_reason_and_no_text(tmp_path, proposal, reason):
    rows = rewrite_texts(Marker(answer=lambda _: proposal), TEXTS[:1], AUTHORS, folder=tmp_path)
    assert [(row.text, row.failure) for row in rows] == [(None, reason)] * 2


def test_an_empty_original_keeps_its_rows_but_is_never_rewritten(tmp_path):
    rewriter = Marker()
    rows = rewrite_texts(rewriter, [Text("d", "alpha", " ")], AUTHORS, folder=tmp_path)
    assert [(row.text, row.failure) for row in rows] == [(None, "unusable original: empty")] * 2
    assert not rewriter.calls


def test_rounds_chain_and_keep_the_true_original(tmp_path):
    def answer(request):
        return Proposal(None, "refused") if request.text.endswith("gamma") else Marker().answer(request)

    text = Text("d", "alpha", "Some words.")
    rows = rewrite_texts(Marker(answer=answer), [text], AUTHORS, folder=tmp_path, rounds=3)
    assert [(row.attack, row.text, row.failure) for row in rows] == [
        ("mark", "Some words. beta", None),
        ("mark-round2", "Some words. beta beta", None),
        ("mark-round3", "Some words. beta beta beta", None),
        ("mark", "Some words. gamma", None),
        ("mark-round2", None, "refused"),
        ("mark-round3", None, "refused"),
    ]
    assert [row.details["round"] for row in rows] == [1, 2, 3] * 2
    assert {row.original for row in rows} == {text.text}


@pytest.mark.parametrize("dies_after", [1, 4, 11])
def test_a_killed_run_repeats_nothing_and_ends_the_same(tmp_path, monkeypatch, dies_after):
    monkeypatch.setattr(runner, "CHUNK_TEXTS", 2)
    whole, killed, resumed = Marker(), Marker(dies_after=dies_after), Marker()
    expected = rewrite_texts(whole, TEXTS, AUTHORS, folder=tmp_path / "whole", rounds=2)
    with pytest.raises(KeyboardInterrupt):
        rewrite_texts(killed, TEXTS, AUTHORS, folder=tmp_path, rounds=2)
    assert rewrite_texts(resumed, TEXTS, AUTHORS, folder=tmp_path, rounds=2) == expected
    assert killed.asked + resumed.asked == whole.asked


def test_changed_inputs_never_get_old_answers(tmp_path):
    rewrite_texts(Marker(), TEXTS[:1], AUTHORS, folder=tmp_path)
    other = Marker(identity="two", answer=lambda _: Proposal("new"))
    assert rewrite_texts(other, TEXTS[:1], AUTHORS, folder=tmp_path)[0].text == "new"
    edited = Text(TEXTS[0].doc_id, "alpha", "Edited \ud800.")
    assert rewrite_texts(Marker(), [edited], AUTHORS, folder=tmp_path)[0].text == "Edited \ud800. beta"


def test_a_damaged_chunk_is_named(tmp_path):
    rewrite_texts(Marker(), TEXTS, AUTHORS, folder=tmp_path)
    (chunk,) = tmp_path.iterdir()
    chunk.write_text('{"proposals": []}')
    with pytest.raises(InputError, match=f"{chunk.name} is damaged"):
        rewrite_texts(Marker(), TEXTS, AUTHORS, folder=tmp_path)


def test_a_chunk_keeps_a_source_together(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "CHUNK_TEXTS", 5)
    rewriter = Marker()
    rewrite_texts(rewriter, TEXTS, AUTHORS, folder=tmp_path)
    assert [{request.source for request in call} for call in rewriter.calls] == [{name} for name in AUTHORS]


@given(st.integers(0, 40), st.integers(1, 50))
def test_shards_are_even_and_join_up(size, count):
    parts = [Shard(number, count).of(range(size)) for number in range(1, count + 1)]
    assert [item for part in parts for item in part] == list(range(size))
    assert max(map(len, parts)) - min(map(len, parts)) <= 1


@pytest.mark.parametrize("spec", ["0/4", "5/4", "1/0", "2", "a/b", "-1/2", ""])
def test_a_shard_that_does_not_exist_is_refused(spec):
    with pytest.raises(InputError, match="shard"):
        Shard.parse(spec)


def test_the_corpus_and_the_surrogate_must_know_the_authors(tmp_path):
    with pytest.raises(InputError, match="no usable text by delta"):
        check_corpus(TEXTS, ["alpha", "delta"])
    with pytest.raises(InputError, match="at least two authors"):
        check_corpus(TEXTS[:1], ["alpha"])
    rewriter = Marker()
    rewriter.surrogate = SimpleNamespace(profile=SimpleNamespace(labels=("alpha", "beta")))
    with pytest.raises(InputError, match="no label for gamma"):
        rewrite_texts(rewriter, TEXTS, AUTHORS, folder=tmp_path)
