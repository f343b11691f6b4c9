import html
import random
import re
import textwrap
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpguard.audit.provenance.building import build_reference
from fpguard.audit.provenance.judging import Verifier
from fpguard.corpus.batches import unattributed
from fpguard.corpus.surface import normalise_typography, strip_markdown, strip_preamble
from tests.audit.provenance.writers import KNOWN, corpus, write


def bare(texts):
    return unattributed([text.text for text in texts])


@pytest.fixture(scope="module")
def reference():
    return build_reference(corpus(120, "reference"))


@pytest.fixture(scope="module")
def ada(reference):
    return Verifier(reference, "ada")


def test_false_accusations_stay_below_alpha():
    """Fresh, small references, so that their own sampling error counts. A high alpha needs fewer runs."""
    unpaired, paired = Counter(), Counter()
    for seed in range(25):
        reference = build_reference(corpus(30, seed))
        for author in KNOWN:
            verifier = Verifier(reference, author, alpha=0.1)
            for take in (1, 2):
                unpaired[verifier.judge(bare(write(author, 15 * take, f"{seed}/{take}"))).verdict] += 1
                found = verifier.judge(write(author, 15 * take, seed, take=take))
                paired[found.test, found.verdict] += 1
    assert unpaired["contradicted"] <= 0.1 * unpaired.total() < unpaired["consistent"]
    assert {test for test, _ in paired} == {"paired"}
    assert paired["paired", "contradicted"] <= 0.1 * paired.total() < paired["paired", "consistent"]


def test_genuine_batches_are_consistent_and_show_their_power(ada):
    found = [ada.judge(bare(write("ada", 25, seed))) for seed in range(20)]
    assert Counter(batch.verdict for batch in found)["consistent"] >= 18
    assert all(set(batch.power.by_author) == {"bo", "cy"} and batch.power.value > 0.8 for batch in found)
    assert all(batch.swapped_share.low == 0 and batch.likeliest_author is None for batch in found)


@pytest.mark.parametrize(("author", "named"), [("bo", "bo"), ("cy", "cy"), ("stranger", "none known")])
def test_a_swap_is_contradicted_and_explained(ada, author, named):
    found = ada.judge(bare(write(author, 25, 0)))
    assert (found.verdict, found.likeliest_author, found.signs_of_rewriting) == ("contradicted", named, [])
    assert found.swapped_share.value > 0.7
    habit = {"bo": '"stated"', "cy": "semicolons", "stranger": '"which"'}[author]
    difference = next(each for each in found.evidence if each.habit == habit)
    assert difference.words == f"{habit}: {difference.batch_rate / difference.reference_rate:.1f}× ada's rate"


def test_an_imitation_shows_signs_of_rewriting(ada):
    found = ada.judge(bare(write("mimic", 25, 0)))
    assert (found.verdict, found.likeliest_author) == ("contradicted", "none known")
    assert "more typical of ada" in found.signs_of_rewriting[0]


def test_curled_apostrophes_change_nothing(ada):
    texts = [text.text for text in write("ada", 25, 0)]
    plain, curled = (ada.judge(unattributed([t.replace("'", mark) for t in texts])) for mark in "'’")
    assert (curled.verdict, curled.swapped_share) == ("consistent", plain.swapped_share)


def test_wrapped_lines_change_nothing(ada):
    texts = write("ada", 25, 0)
    wrapped = [replace(text, text=textwrap.fill(text.text, 40)) for text in texts]
    assert (ada.judge(wrapped).verdict, ada.judge(wrapped).p_value) == (
        "consistent",
        ada.judge(texts).p_value,
    )


def test_invisible_characters_hide_nothing(ada):
    texts = write("bo", 25, 0)
    plain = ada.judge(bare(texts))
    found = ada.judge(unattributed([text.text.replace("t", "t\u200b").replace("a", "а") for text in texts]))
    assert (found.verdict, found.likeliest_author) == (plain.verdict, plain.likeliest_author)
    assert found.signs_of_rewriting == ["Invisible characters or look-alike letters are in 25 of the texts."]


@pytest.mark.parametrize("sentences", [(3, 4), (7, 8)])
@pytest.mark.parametrize("prepare", [bare, list])
def test_a_shift_in_length_never_accuses_and_hides_no_swap(ada, sentences, prepare):
    genuine = {ada.judge(prepare(write("ada", 40, seed, sentences=sentences))).verdict for seed in range(4)}
    assert "contradicted" not in genuine
    assert ada.judge(prepare(write("cy", 40, 0, sentences=sentences))).verdict == "contradicted"


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (write("ada", 25, 0, "law"), "subject or language"),
        (write("bo", 25, 0, "law"), "subject or language"),
        (write("bo", 25, 0, sentences=(25, 30)), "another task"),
        (write("bo", 4, 0), "Too few"),
        (unattributed(["Too short.", "", "I cannot summarize this."] * 9), "27 that are placeholders"),
        (unattributed([" ".join(t.text.split()[:5]) for t in write("bo", 50, 0)]), "under 10 words"),
        (unattributed([f"{chr(0x1F600 + n)} 🎉 " * 40 for n in range(50)]), "under 10 words"),
    ],
)
def test_what_cannot_be_tested_is_inconclusive(ada, texts, reason):
    found = ada.judge(bare(texts))
    assert (found.verdict, found.p_value) == ("inconclusive", 1)
    assert reason in found.reason
    assert found.remedy


def test_only_the_documents_can_explain_a_difference_in_length(ada):
    texts = write("ada", 25, 0, sentences=(3, 5))
    assert "shorter than ada's" in ada.judge(bare(texts)).reason
    assert ada.judge(texts).verdict == "consistent"


def test_it_says_how_many_more_texts_would_do(ada):
    texts = bare(write("ada", 40, 1))
    needed = 6 + ada.judge(texts[:6]).more_texts_needed
    assert [ada.judge(texts[:n]).verdict for n in (needed - 1, needed)] == ["inconclusive", "consistent"]


def test_repeats_add_no_evidence(ada):
    few = write("bo", 4, 0)
    retold = [text for take in range(8) for text in write("bo", 4, 0, take=take)]
    varied = [
        replace(t, doc_id=f"{n}{t.doc_id}", text=f"{t.text} {n}", document=None)
        for t in few
        for n in range(9)
    ]
    for texts in (bare(few * 9), retold, bare(retold), varied, varied[:9]):
        found = ada.judge(texts)
        assert found.verdict == "inconclusive"
        assert found.independent_texts <= 4


def test_a_partial_swap_is_measured_and_its_texts_ranked_first(ada):
    texts = write("ada", 90, 0) + write("cy", 60, 1)
    random.Random(0).shuffle(texts)
    found = ada.judge(bare(texts))
    assert (found.verdict, found.likeliest_author) == ("contradicted", "cy")
    assert 0.15 < found.swapped_share.low < 0.4 < found.swapped_share.high < 0.75
    assert [texts[suspect.row - 1].author for suspect in found.suspects] == ["cy"] * 10


def test_the_reference_s_own_documents_are_paired_with_or_without_ids(ada):
    for prepare in (bare, list):
        again, swapped = (ada.judge(prepare(write(a, 25, "reference", take=1))) for a in ("ada", "bo"))
        assert (again.test, again.verdict) == ("paired", "consistent")
        assert (swapped.test, swapped.verdict) == ("paired", "contradicted")
    assert ada.judge(write("ada", 120, "reference")).verdict == "consistent"
    namesakes = [replace(text, doc_id=f"news-reference-{n}") for n, text in enumerate(write("ada", 25, 0))]
    assert ada.judge([replace(text, document=None) for text in namesakes]).test == "unpaired"
    documents = [text.document for text in write("ada", 25, "reference")]
    far_from_their_documents = [replace(t, document=d) for t, d in zip(namesakes, documents, strict=True)]
    assert ada.judge(far_from_their_documents).test == "paired"


def test_each_domain_of_a_reference_stands_alone():
    verifier = Verifier(build_reference(corpus(60, 0) + corpus(60, 0, "law")), "ada")
    for domain in ("news", "law"):
        verdicts = [verifier.judge(bare(write(author, 25, 1, domain))).verdict for author in ("ada", "bo")]
        assert verdicts == ["consistent", "contradicted"]


@pytest.mark.parametrize("documents", [1, 60])
def test_another_author_s_domain_is_not_the_claimed_one_s(documents):
    verifier = Verifier(build_reference(corpus(60, 0) + write("stranger", documents, 0, "law")), "ada")
    found = verifier.judge(bare(write("ada", 25, 1, "law")))
    assert (found.test, "subject or language" in found.reason) == (None, True)
    assert verifier.judge(bare(write("bo", 25, 1))).verdict == "contradicted"


def test_a_reference_of_one_author_will_do_and_a_tiny_one_will_not():
    verifier = Verifier(build_reference(write("ada", 80, 0)), "ada")
    assert [verifier.judge(write(a, 30, 1)).verdict for a in ("ada", "cy")] == ["consistent", "contradicted"]
    tiny = Verifier(build_reference(corpus(6, 0)), "ada").judge(write("cy", 30, 1))
    assert (tiny.verdict, tiny.p_value) == ("inconclusive", 1)


def test_holm_spares_a_batch_that_only_the_crowd_explains(ada):
    candidates = (bare(write("ada", 25 - n, 0) + write("cy", n, 1)) for n in range(25))
    borderline = next(texts for texts in candidates if ada.judge(texts).verdict == "contradicted")
    texts = borderline + bare(write("bo", 40, 2))
    rows = {"borderline": range(25), "clear": range(25, 65), **{str(n): [0] for n in range(200)}}
    found, clear, *_ = ada.judge_all(texts, rows)
    assert (found.verdict, found.verdict_alone, clear.verdict) == (
        "inconclusive",
        "contradicted",
        "contradicted",
    )
    assert found.p_adjusted == pytest.approx(min(1, 201 * found.p_value))
    assert found.p_value == ada.judge(borderline).p_value


def test_the_order_of_rows_changes_nothing(ada):
    known, texts = corpus(20, 0), write("ada", 25, 0) + write("bo", 25, 0)
    assert build_reference(known).to_bytes() == build_reference(known[::-1]).to_bytes()
    assert ada.judge(texts).p_value == ada.judge(texts[::-1]).p_value


_PIECES = st.sampled_from(["the ", "a. ", "\n", "字", "é ", "\ud800", "7 ", "\u200b", "; ", "Zo ", "kilo "])


@given(st.lists(st.lists(_PIECES, max_size=60).map("".join), max_size=8), st.integers(0, 12))
def test_any_texts_get_a_verdict(ada, odd, ordinary):
    found = ada.judge(unattributed(odd) + write("ada", ordinary, 0))
    assert 0 < found.p_value <= 1


def one_line(text):
    return " ".join(text.split())


def as_list(text):
    return "- " + text.replace(". ", ".\n- ")


def bold(text):
    return re.sub(r"\d+", r"**\g<0>**", text)


def with_names(text):
    return text.replace("there", "in the US, on an iPhone").replace(" 22 ", " 22 of us ")


def changed(texts, change):
    return [replace(text, text=change(text.text), document=None) for text in texts]


@pytest.mark.parametrize(
    ("written", "tool", "cause"),
    [
        (str, str.lower, "40 of the texts have no capital letters"),
        (with_names, str.lower, "no capital letters"),
        (str, str.upper, "a capital in every word"),
        (str, str.title, "a capital in every word"),
        (str, lambda text: re.sub(r"[^\w\s]", "", text), "no punctuation"),
        (str, lambda text: f"<p>{html.escape(text)}</p>", "HTML"),
        (str, lambda text: text.replace("'", "â€™"), "wrongly decoded"),
        (str, lambda text: text.replace(". ", ".\n"), "a line for each sentence"),
        (lambda text: text.replace(". ", ".\n\n"), one_line, "no blank lines"),
        (lambda text: text.replace(". ", ".\n"), one_line, "no single line breaks"),
        (lambda text: text.replace(" that", " — that"), normalise_typography, "no dashes"),
        (as_list, strip_markdown, "no list marks"),
        (bold, strip_markdown, "no Markdown"),
        ("Here is a concise summary:\n\n{}".format, strip_preamble, "no preamble"),
    ],
)
def test_reformatting_neither_accuses_nor_clears(written, tool, cause):
    verifier = Verifier(build_reference(changed(corpus(60, "reference"), written)), "ada")
    genuine, swapped, forged = (
        verifier.judge(changed(changed(write(author, 40, 0), written), tool))
        for author in ("ada", "bo", "mimic")
    )
    assert (genuine.verdict, genuine.p_value > 0.01) == ("inconclusive", True)
    assert cause in genuine.reason
    assert swapped.verdict == "contradicted"
    assert forged.verdict != "consistent"


@pytest.mark.parametrize(("tool", "swap"), [(str.lower, "contradicted"), (str.upper, "inconclusive")])
def test_a_reformatted_reference_accuses_nobody_and_still_tests_its_like(tool, swap):
    verifier = Verifier(build_reference(changed(corpus(60, "reference"), tool)), "ada")
    genuine = verifier.judge(bare(write("ada", 40, 0)))
    assert (genuine.verdict, "the reference's texts have" in genuine.reason) == ("inconclusive", True)
    assert verifier.judge(bare(write("bo", 40, 0))).verdict == swap
    assert verifier.judge(changed(write("cy", 40, 0), tool)).verdict == "contradicted"


@pytest.mark.parametrize("documents", ["reference", 0])
@pytest.mark.parametrize(
    ("cut", "cause"),
    [
        (lambda text: text[:280], "end at about 280 characters"),
        (lambda text: ". ".join(text.split(". ")[:-2]), "shorter"),
    ],
)
def test_texts_that_were_cut_are_not_accused(ada, documents, cut, cause):
    found = ada.judge(changed(write("ada", 100, documents, take=1), cut))
    assert (found.verdict, cause in found.reason) == ("inconclusive", True), found.reason
    assert ada.judge(changed(write("bo", 100, documents), cut)).verdict != "consistent"
