import json
import shutil
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from fpguard.attack import methods
from fpguard.attack.edits.edit import apply_edits, compatible
from fpguard.attack.rewriter import Proposal
from fpguard.audit import sampling
from fpguard.base import progress
from fpguard.base.errors import InputError
from fpguard.corpus.records import Rewrite
from fpguard.defend.hardening import harden as hardening
from fpguard.defend.hardening.arena import Arena
from fpguard.defend.hardening.crude import crude_edits
from fpguard.defend.hardening.rounds import rewrite_in_turn
from fpguard.defend.hardening.settings import UNHARDENED
from fpguard.models.bundle import Bundle
from fpguard.workflows.audit import run_audit
from fpguard.workflows.harden import HardenSettings, audit_hardening, harden
from tests.synthetic import AUTHORS, make_corpus, save

CORPUS, TEST, ATTACKER = make_corpus(30), make_corpus(12, seed=1), make_corpus(12, seed=2)
QUICK = HardenSettings(rounds=1, max_accuracy_loss=0.05)
TELL = " As ever, indeed, so to speak."


def forged(texts):
    """Each text replaced by the target's own on that document: perfect, but for one telltale sentence."""
    by_key = {(text.doc_id, text.author): text.text for text in texts}
    return [
        Rewrite(text.doc_id, text.author, target, "copycat", by_key[text.doc_id, target] + TELL)
        for text in texts
        for target in AUTHORS
        if target != text.author
    ]


def asr(bundle, rewrites):
    named = bundle.score([one.text for one in rewrites]).named()
    return np.mean([label == one.target for label, one in zip(named, rewrites, strict=True)])


@pytest.fixture(scope="module")
def hardened(tmp_path_factory):
    return harden(CORPUS, tmp_path_factory.mktemp("harden") / "bundle", QUICK, rewrites=forged(CORPUS))


@pytest.fixture(scope="module")
def plain(hardened):
    return Bundle(hardened.path / UNHARDENED)


def test_forgeries_on_new_documents_are_refused_and_genuine_texts_are_not(hardened, plain):
    assert asr(plain, forged(TEST)) > 0.8
    assert asr(hardened, forged(TEST)) < 0.2
    before, after = (one.score([text.text for text in TEST]) for one in (plain, hardened))
    kept = ~after.abstained
    assert kept.mean() > 0.8
    assert np.allclose(before.probabilities[kept], after.probabilities[kept], atol=1e-6)


def test_the_bundle_records_its_past_and_holds_no_forgery(hardened, plain):
    record = hardened.profile.hardening
    assert hardened.manifest.attacks_trained_on == ("copycat", "edits")
    assert record["unhardened"] == plain.profile.identity
    assert record["expected_accuracy_loss"] <= QUICK.max_accuracy_loss
    assert "reference.npz" in hardened.manifest.files
    assert not any(TELL.encode() in file.read_bytes() for file in hardened.path.rglob("*") if file.is_file())


def test_without_fpguard_an_abstention_is_faint_and_does_not_name_the_target(hardened):
    rewrites = forged(TEST)[:12]
    texts = [TEST[0].text, "Too short.", *(one.text for one in rewrites)]
    tokenizer = tokenizers.Tokenizer.from_file(str(hardened.path / "tokenizer.json"))
    ids = np.array([one.ids for one in tokenizer.encode_batch(texts)])
    logits = onnxruntime.InferenceSession(hardened.path / "model.onnx").run(None, {"input_ids": ids})[0]
    abstained = hardened.score(texts).abstained
    assert logits.shape == (len(texts), 3)
    assert list(np.abs(logits).max(axis=1) < 1e-3) == list(abstained)
    assert abstained[2:].sum() > 8
    for one, row, quiet in zip(rewrites, logits[2:], abstained[2:], strict=True):
        assert not quiet or AUTHORS[row.argmax()] != one.target


def test_an_interrupted_run_resumes_to_the_same_bytes_in_any_row_order(hardened, tmp_path, monkeypatch):
    def run():
        return harden(CORPUS[::-1], tmp_path / "out", QUICK, rewrites=forged(CORPUS)[::-1])

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(hardening, "play", killed)
        run()
    monkeypatch.setattr("fpguard.attack.edits.EditRewriter.rewrite", killed)  # those rewrites are saved
    assert run().profile.identity == hardened.profile.identity
    monkeypatch.setattr(hardening, "play", killed)
    assert run().profile.identity == hardened.profile.identity
    with pytest.raises(KeyboardInterrupt):  # other settings are other work
        harden(CORPUS, tmp_path / "out", QUICK)


def test_an_audit_adapts_and_marks_the_attacks_trained_on(hardened):
    summary = audit_hardening(hardened, TEST[:15], QUICK, ATTACKER).summary
    marks = {name: (one.adaptive, one.trained_on_by) for name, one in summary.attacks.items()}
    assert marks == {"edits": (False, ["bundle"]), "unicode": (False, []), "edits-adaptive": (True, [])}
    (table,) = summary.hardening
    for row in table.before, table.after:
        kinds = row.trained_on, row.adaptive, row.held_out
        assert [one.attack for one in kinds] == ["edits", "edits-adaptive", "unicode"]
        assert row.worst.asr.value == max(one.asr.value for one in kinds)
        assert row.white_box
    assert table.asr_ratio == table.after.worst.asr.value / table.before.worst.asr.value
    assert table.after.adaptive.asr.value > summary.attacks["edits"].no_rewrite_asr.value + 0.3
    assert summary.attacks["edits-adaptive"].faithful_share.value == 1


def test_an_audit_without_a_corpus_says_that_nobody_adapted(hardened, tmp_path):
    summary = run_audit(hardened, TEST, tmp_path / "run", rewrites=forged(TEST)).summary
    (table,) = summary.hardening
    assert (table.before, table.after.adaptive, table.after.worst.attack) == (None, None, "copycat")
    assert summary.attacks["copycat"].trained_on_by == ["bundle"]
    assert any("no attacker adapted" in notice.message for notice in summary.notices)


def test_a_method_with_a_surrogate_attacks_each_new_guard_and_every_path(tmp_path, monkeypatch):
    asked = []

    class Asker:
        name, targeted = "teacher", True

        def __init__(self, parts):
            self.surrogate, self.identity = parts.surrogate, parts.surrogate.profile.identity

        def rewrite(self, requests):
            assert self.surrogate.score([one.text for one in requests]).probabilities.shape[1] == 3
            asked.extend((self.identity, one.text, one.target) for one in requests)
            return [Proposal(one.text + TELL) for one in requests]

    monkeypatch.setitem(methods.METHODS, "teacher", methods.Method(Asker, ("surrogate",)))
    settings = HardenSettings(arch="tfidf", rounds=1, attack={"method": "teacher"})
    bundle = harden(CORPUS[:24], tmp_path / "out", settings)
    assert bundle.manifest.attacks_trained_on == ("teacher",)
    assert len({surrogate for surrogate, *_ in asked}) == 3
    assert len({tuple(example) for _, *example in asked}) == 24 * 2


def test_the_command_adds_an_extra_class_and_reads_a_recipe(cli, tmp_path):
    texts = CORPUS[:24]
    two = save(tmp_path / "two.jsonl", [text for text in texts if text.author != "gamma"])
    third = save(tmp_path / "third.jsonl", [text for text in texts if text.author == "gamma"])
    (tmp_path / "recipe.toml").write_text('arch = "tfidf"\nrounds = 5\n')
    out = tmp_path / "out"
    arguments = "--extra-class", third, "--recipe", tmp_path / "recipe.toml", "--rounds", 1, "--out", out
    result = cli("defend", "harden", two, *arguments)
    assert (result.code, "kept" in result.out) == (0, True)
    manifest = json.loads((out / "manifest.json").read_text())
    assert (manifest["arch"], manifest["labels"]) == ("tfidf", list(AUTHORS))
    # One rewrite of each text, then careful and crude edits on both its paths.
    assert manifest["details"]["hardening"]["forgeries"] == 24 * (1 + 2 * 2)


def test_bad_input_is_refused_before_anything_is_written(hardened, plain, tmp_path):
    stranger = replace(forged(CORPUS)[0], target="delta")
    for message, corpus, given_too in [
        ("not in the corpus", CORPUS, {"rewrites": forged(TEST)}),
        ("names delta", CORPUS, {"rewrites": [stranger]}),
        ("no extra class", CORPUS, {"extra_class": TEST}),
        ("hardened already", CORPUS, {"start": hardened.path}),
        ("not trained on just these", CORPUS + TEST, {"start": plain.path}),
        ("do not apply", CORPUS, {"start": plain.path, "settings": HardenSettings(arch="tfidf")}),
    ]:
        with pytest.raises(InputError, match=message):
            harden(corpus, tmp_path / "out", **given_too)
        assert not (tmp_path / "out").exists()
    copy = shutil.copytree(plain.path, tmp_path / "copy")
    with pytest.raises(InputError, match="Choose another --out"):
        harden(CORPUS, copy, start=copy)


def test_a_transformer_gets_the_same_guard_over_its_own_tokens(tmp_path):
    pytest.importorskip("torch")
    from fpguard.defend.train import train_attributor
    from fpguard.models.neural.settings import NeuralSettings
    from tests.tiny_models import save_classifier

    backbone = tmp_path / "backbone"
    save_classifier(backbone, "gpt2", labels=None, texts=[text.text for text in CORPUS])
    neural = NeuralSettings(model=str(backbone), epochs=1)
    plain = train_attributor(CORPUS, tmp_path / "plain", "gpt2", neural=neural)
    bundle = harden(CORPUS, tmp_path / "out", QUICK, rewrites=forged(CORPUS), start=plain.path)
    texts = [TEST[0].text, TEST[1].text[:150], *(one.text for one in forged(TEST)[:20])]
    logits, abstained, _ = bundle.read(texts)
    assert abstained[2:].mean() > 0.8
    # This model has learned nothing, so its own logits are faint. That must not read as abstaining.
    assert not abstained[0]
    assert np.allclose(bundle.score(texts[:1]).probabilities, plain.score(texts[:1]).probabilities)

    # GPT-2 has no pad token, so in a batch only the mask tells the guard where a text ends.
    windows = [one.windows[0] for one in bundle.encoder.encode(texts)]
    mask = np.arange(max(map(len, windows))) < np.array([[len(one)] for one in windows])
    ids = np.full(mask.shape, 77)
    ids[mask] = np.concatenate(windows)
    session = onnxruntime.InferenceSession(bundle.path / "model.onnx")
    batch = session.run(None, {"input_ids": ids, "attention_mask": mask.astype(np.int64)})[0]
    assert np.allclose(batch, logits, atol=1e-7)


@pytest.mark.parametrize("authors", [2, 5, 6, 13])
def test_each_text_is_forged_towards_four_authors_a_round_and_towards_all_in_three(authors):
    arena = SimpleNamespace(labels=range(authors), truth=np.arange(authors * (authors - 1)) % authors)
    every = [(n, target) for n, own in enumerate(arena.truth) for target in arena.labels if target != own]
    rounds = [Arena.pairs(arena, 4, turn) for turn in (1, 2, 3)]
    assert {len(pairs) for pairs in rounds} == {len(arena.truth) * min(4, authors - 1)}
    assert sorted(set().union(*rounds)) == Arena.pairs(arena, authors) == every
    paths = Counter((arena.truth[n], target) for n, target in rounds[0])
    assert set(paths.values()) == {min(4, authors - 1)}
    assert authors > 5 or rounds[0] == every


def test_a_large_corpus_is_cut_to_whole_documents_and_a_small_author_keeps_all(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_CHARACTERS", 50_000)
    texts = [text for text in make_corpus(200) if text.author != "gamma" or text.doc_id in ("0-1", "0-2")]
    kept = sampling.bounded(texts, seed=0)
    alpha, beta, gamma = ({text.doc_id for text in kept if text.author == author} for author in AUTHORS)
    assert sum(len(text.text) for text in kept) < 50_000
    assert (len(alpha & beta) > 50, len(gamma)) == (True, 2)


@given(
    st.lists(st.sampled_from([*'{}()’"—\n;', ", and ", ". The ", "word", " the ", " said ", "ß"])).map(
        "".join
    )
)
def test_crude_edits_apply_to_any_text(text):
    edits = list(crude_edits(text))
    assert all(apply_edits(text, [edit]) != text for edit in edits)
    assert apply_edits(text, compatible(text, edits)).count("word") <= text.count("word")


def test_progress_counts_each_text_once(tmp_path):
    class Generating:
        name, identity, targeted = "generating", "1", True

        def rewrite(self, requests):
            with progress.step("Generating", len(requests)) as advance:
                advance(len(requests))
            return [Proposal(request.text) for request in requests]

    counts, totals, texts = Counter(), Counter(), make_corpus(4)

    def display(title, total):
        totals[title] += total
        return nullcontext(lambda done: counts.update({title: done}))

    with progress.shown_by(display):
        rewrite_in_turn([Generating()], texts, 0, tmp_path)
    assert counts == totals == {"Rewriting with generating": len(texts), "Generating": len(texts)}
