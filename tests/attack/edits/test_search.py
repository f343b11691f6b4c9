import random
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpguard.attack.edits import Edit, EditRewriter, apply_edits
from fpguard.attack.edits.edit import Change, compatible
from fpguard.attack.edits.guide import Guide
from fpguard.attack.edits.inventory import STAGES, Inventory
from fpguard.attack.edits.rewriter import MAX_CHARACTERS
from fpguard.attack.edits.search import Draft, Move, advance
from fpguard.attack.rewriter import Request
from fpguard.attack.surrogate import train_surrogate
from fpguard.attack.surrogate_features import framed
from fpguard.base.errors import InputError
from fpguard.models.attributor import Profile, Scores, softmax
from fpguard.models.faithfulness.facts import keeps_facts
from tests.synthetic import AUTHORS, make_corpus

CORPUS = make_corpus(30)
REQUESTS = [
    Request(text.text, text.author, target)
    for text in make_corpus(5, seed=1)
    for target in AUTHORS
    if target != text.author
]
PIECES = [
    *(
        "The mayor",
        "She",
        "Ada Quill",
        "Police",
        "said that",
        "does not",
        "was closed",
        "has won",
        "about 40%",
    ),
    *(
        ", but",
        ", with",
        ", leading to",
        ", who",
        "; however,",
        "despite",
        "the town's",
        "on 2 May",
        "the US",
    ),
    *(".", ". The", "\n", "\n\n", '"', "“", "(", ")", "—", "**", "`", "- ", "Ǫ", "é", "İ", "ß", "\ud800", ""),
]


@pytest.fixture(scope="module")
def rewriter():
    return EditRewriter(CORPUS)


class Keywords:
    """Names gamma once a text has all of `wanted`, and counts the texts that it is shown."""

    def __init__(self, *wanted, searchable=True, abstains=lambda text: False):
        self.profile = Profile("keywords", AUTHORS, f"keywords {wanted}", searchable=searchable)
        self.wanted, self.abstains, self.seen = wanted, abstains, []

    def score(self, texts):
        self.seen += texts
        missing = [sum(word not in text for word in self.wanted) for text in texts]
        logits = np.array([[0, 0, 0.5 - count] for count in missing], float)
        return Scores(AUTHORS, softmax(logits), np.array([self.abstains(text) for text in texts]))


def test_rewrites_fool_a_model_trained_on_other_documents(rewriter):
    evaluator, targets = train_surrogate(make_corpus(30, seed=2)), [request.target for request in REQUESTS]
    before = evaluator.score([request.text for request in REQUESTS]).named()
    after = evaluator.score([proposal.text for proposal in rewriter.rewrite(REQUESTS)]).named()
    assert np.mean(np.equal(before, targets)) < 0.1
    assert np.mean(np.equal(after, targets)) > 0.8


def test_a_rewrite_depends_on_neither_the_order_of_the_corpus_nor_its_batch(rewriter):
    other = EditRewriter(random.Random(0).sample(CORPUS, len(CORPUS)))
    assert other.identity == rewriter.identity
    assert other.rewrite(REQUESTS[::-1])[::-1] == rewriter.rewrite(REQUESTS)
    assert EditRewriter(CORPUS[3:]).identity != rewriter.identity


@given(st.lists(st.sampled_from(PIECES), max_size=40).map(" ".join), st.sampled_from(AUTHORS))
def test_any_text_keeps_its_facts_and_gains_only_visible_characters(rewriter, text, target):
    for attack in (rewriter, rewriter.against(Keywords("never"), 8)):
        (proposal,) = attack.rewrite([Request(text, "alpha", target)])
        assert proposal.text == text or keeps_facts(text, proposal.text)
        for character in set(proposal.text) - set(text) - set("\n ‘’“”–—•"):
            assert character.isascii() or character.swapcase() in text
            assert unicodedata.category(character)[0] in "LNPS"


@pytest.mark.parametrize("text", ["", " ", "Yes.", "Привет, как дела у тебя сегодня?", "12 + 30 = 42"])
def test_a_text_that_no_edit_helps_comes_back_unchanged(rewriter, text):
    (proposal,) = rewriter.rewrite([Request(text, "alpha", "beta")])
    assert (proposal.text, proposal.details["operators"]) == (text, [])


@pytest.mark.parametrize("unit", ["a", "1,", "https://a/", "“a ", "(", "*", " ", "\n", ", with "])
def test_the_longest_text_of_one_repeated_thing_is_still_rewritten(rewriter, unit):
    # A quadratic pattern would take minutes here.
    run = unit * ((MAX_CHARACTERS - 400) // len(unit))
    (proposal,) = rewriter.rewrite([Request(f"{CORPUS[0].text} See {run} there.", "alpha", "beta")])
    assert "approximately" in proposal.text
    assert run in proposal.text


def test_a_longer_text_fails_with_a_reason(rewriter):
    (proposal,) = rewriter.rewrite([Request("a " * MAX_CHARACTERS, "alpha", "beta")])
    assert (proposal.text, proposal.failure) == (None, "longer than 100,000 characters")


def test_an_unknown_target_and_a_remote_model_are_refused(rewriter):
    with pytest.raises(InputError, match=r"no texts by 'delta'.*alpha, beta, gamma"):
        rewriter.rewrite([Request("It rained.", "alpha", "delta")])
    with pytest.raises(InputError, match="never searched"):
        rewriter.against(Keywords(searchable=False), 10)
    with pytest.raises(InputError, match="at least two authors"):
        EditRewriter([text for text in CORPUS if text.author == "alpha"])


def test_an_edits_predicted_effect_is_its_true_one(rewriter):
    text, ensemble = CORPUS[0].text, rewriter.surrogate
    edits = Inventory(CORPUS).edits(text, "wording")
    whole = ensemble.evidence([framed(apply_edits(text, [edit])) for edit in edits])
    true = (whole - ensemble.evidence([framed(text)])) / np.sqrt(len(framed(text)))
    assert len(edits) > 5
    np.testing.assert_allclose(Guide(ensemble).effects(text, edits), true, atol=1e-9)


def test_the_guide_reads_a_fragment_once_and_its_memory_changes_nothing(rewriter, monkeypatch):
    text, ensemble, read = CORPUS[0].text, rewriter.surrogate, []
    longer, inventory = f"{text} It was about 5 miles.", Inventory(CORPUS)
    fresh = Guide(ensemble).effects(longer, inventory.edits(longer, "wording"))
    guide, evidence = Guide(ensemble), ensemble.evidence
    monkeypatch.setattr(ensemble, "evidence", lambda strings: read.extend(strings) or evidence(strings))
    guide.effects(text, inventory.edits(text, "wording"))
    np.testing.assert_array_equal(guide.effects(longer, inventory.edits(longer, "wording")), fresh)
    assert len(read) == len(set(read)) > 0


@pytest.mark.parametrize(
    ("text", "phrase", "free"),
    [
        ("also " * 2, "also", False),
        ("Also-ran also_ 2also walso alsos", "also", True),
        ("a; b; c", "; ", False),
    ],
)
def test_only_whole_words_count_as_repeats_of_a_phrase(text, phrase, free):
    far = len(text) + 90
    assert bool(compatible(text + "." * 99, [Edit("a", (Change(far, far, "x"),), phrase)])) == free


def test_edits_that_touch_or_share_a_claim_exclude_each_other():
    first, touching = Edit("a", (Change(0, 3, "x"),), claims=("c",)), Edit("b", (Change(3, 5, "y"),))
    claiming, free = Edit("c", (Change(7, 8, "z"),), claims=("c",)), Edit("d", (Change(9, 10, "w"),))
    assert compatible("0123456789", [first, touching, claiming, free]) == [first, free]


def test_advance_drops_just_the_edit_that_changes_a_fact():
    text = "About 40 boats left despite the rain."
    changes = [Change(0, 5, "Around"), Change(6, 8, "50"), Change(20, 27, "in spite of")]
    moves = [Move(Edit("test", (change,)), 1.0, "INJECT") for change in changes]
    result = advance(Draft(text, "alpha", "beta", text), moves)
    assert result.text == "Around 40 boats left in spite of the rain."
    assert len(result.operators) == 2


def test_options_are_single_edits(rewriter):
    text = CORPUS[0].text
    options = rewriter.search.options(Draft(text, "alpha", "beta", text), 3)
    singles = {apply_edits(text, [edit]) for stage in STAGES for edit in Inventory(CORPUS).edits(text, stage)}
    assert [len(option.operators) for option in options] == [1, 1, 1]
    assert {option.text for option in options} <= singles - {text}


ODD_HABITS = ("around", "indicated", "cannot")  # no author of the corpus writes these
PLAIN = Request(
    "The council said that about 40 workers will leave. The town can't pay them.", "alpha", "gamma"
)


def test_white_box_finds_habits_that_the_surrogate_knows_nothing_of(rewriter):
    model = Keywords(*ODD_HABITS)
    (transfer,), (found,) = rewriter.rewrite([PLAIN]), rewriter.against(model, 200).rewrite([PLAIN])
    assert found.details["queries"] == len(model.seen) == len(set(model.seen))
    assert model.score([transfer.text, found.text]).named() == ["alpha", "gamma"]


@pytest.mark.parametrize("budget", [1, 2, 3, 10, 30])
def test_white_box_keeps_to_its_budget(rewriter, budget):
    model = Keywords("never")
    (proposal,) = rewriter.against(model, budget).rewrite(REQUESTS[1:2])
    assert proposal.details["queries"] == len(model.seen) <= budget
    assert proposal.text == rewriter.rewrite(REQUESTS[1:2])[0].text  # nothing beat the transfer rewrite


def test_white_box_does_not_settle_for_an_abstention(rewriter):
    model = Keywords("around", abstains=lambda text: "indicated" not in text)
    (found,) = rewriter.against(model, 200).rewrite([PLAIN])
    assert model.score([found.text]).named() == ["gamma"]


def test_another_surrogate_refines_the_rewrite():
    (proposal,) = EditRewriter(CORPUS, Keywords("around")).rewrite([PLAIN])
    assert "around 40" in proposal.text


def test_the_surrogate_scores_a_text_alike_in_any_batch_and_tells_two_authors_apart():
    pair = [replace(text, domain=None) for text in CORPUS if text.author != "gamma"]
    model, texts = train_surrogate(pair), [text.text for text in pair]
    together = model.score([*texts, "x" * 300_000, "", texts[0]])
    assert np.mean(np.equal(together.named()[: len(pair)], [text.author for text in pair])) > 0.95
    np.testing.assert_allclose(together.probabilities[-1], model.score(texts[:1]).probabilities[0])
