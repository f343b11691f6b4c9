from dataclasses import replace

import numpy as np
import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from fpguard.attack.rewriter import Proposal
from fpguard.audit.figures import summarise
from fpguard.audit.gate import decide
from fpguard.audit.gate_files import junit, markdown
from fpguard.audit.policy import Limits
from fpguard.audit.wording import unread_texts, weak_search
from fpguard.base.errors import InputError
from fpguard.workflows import audit_attacker
from fpguard.workflows.audit import run_audit
from tests.audit.scripted import Reader, Tagger, attack, number, retag, tagged, wins_on

TEXTS = tagged(60)
FIFTH = attack(TEXTS, wins_on(range(12)))


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    def rows(rewrites=FIFTH, reader=None, texts=TEXTS, **more):
        return run_audit(
            reader or Reader(), texts, tmp_path_factory.mktemp("run"), rewrites=rewrites, **more
        ).rows

    return rows


@pytest.fixture(scope="module")
def fifth(audit):
    return audit()


def verdict(rows, baseline=None, **limits):
    return decide(rows, Limits.parse(limits), baseline).status


def objection(rows, baseline=None, **limits):
    decision = decide(rows, Limits.parse(limits), baseline)
    assert decision.exit_code == 3
    return " ".join(check.detail for check in decision.checks if check.status != "pass")


def test_the_interval_decides(fifth):
    limits = (0.05, 0.15, 0.25, 0.35)  # the interval is 10.8% to 32.3%
    assert [decide(fifth, Limits(max_asr=limit)).exit_code for limit in limits] == [1, 3, 3, 0]
    assert [verdict(fifth, min_clean_accuracy=least) for least in (0.9, 0.99)] == ["pass", "inconclusive"]


def test_every_pass_names_its_threat_model(fifth):
    decision = decide(fifth, Limits(max_asr=0.5))
    assert decision.threat_model == "only the supplied rewrites (given)."
    assert decision.threat_model in markdown(decision)
    assert decision.threat_model.encode() in junit(decision)
    assert "nothing about forgery" in decide(fifth, Limits(min_clean_accuracy=0.5)).threat_model


@pytest.mark.parametrize("limit", [30, -0.1, float("nan"), float("inf"), True, "0.3"])
@pytest.mark.parametrize("key", ["max_asr", "max_white_box_asr", "min_clean_accuracy", "max_regression"])
def test_a_limit_is_a_fraction(key, limit):
    with pytest.raises(InputError, match="not a fraction"):
        Limits.parse({key: limit})


@pytest.mark.parametrize(
    ("limits", "complaint"),
    [
        ({}, "no limit"),
        ({"max_path_asr": {"alpha": {}}, "min_clean_accuracy": 0}, "no limit"),
        ({"max_ars": 0.3}, "not a known key"),
        ({"max_target_asr": {"delta": 0.5}}, "names 'delta'"),
        ({"max_path_asr": {"delta": {"beta": 0.5}}}, "names 'delta'"),
        ({"max_path_asr": {"beta": {"beta": 0.5}}}, "no such rewrite"),
        ({"max_regression": 0.1}, "go together"),
    ],
)
def test_a_policy_that_would_check_nothing_is_an_error(fifth, limits, complaint):
    with pytest.raises(InputError, match=complaint):
        verdict(fifth, **limits)


def test_limits_by_target_and_path(audit):
    rows = audit(
        attack(TEXTS, lambda t, target: target if (t.author, target) == ("alpha", "beta") else t.author)
    )
    assert verdict(rows, max_asr=0.3, max_path_asr={"gamma": {"beta": 0.1}}) == "pass"
    assert verdict(rows, max_asr=0.3, max_path_asr={"Alpha": {"beta": 0.9}}) == "fail"
    assert [verdict(rows, max_target_asr={target: 0.3}) for target in ("beta", "gamma")] == ["fail", "pass"]


def test_one_weak_evaluator_is_not_averaged_away(audit):
    rows = audit(attack(TEXTS, lambda *_: "x"), [Reader(), Reader("weak", swap={"x": "beta"})])
    assert verdict(rows, max_asr=0.25) == "fail"


def test_a_strong_attack_on_some_texts_is_not_averaged_away(audit):
    rows = audit(attack(TEXTS, wins_on([])) + attack(TEXTS[:30], wins_on(range(10)), "strong"))
    assert verdict(rows, max_asr=0.5) == "fail"


def test_unsound_runs_never_pass(audit):
    def failing(count):
        return audit(attack(TEXTS, lambda text, _: None if number(text) < count else text.author))

    assert verdict(failing(6), max_asr=0.9) == "pass"
    assert "11.7% of its rewrites failed" in objection(failing(7), max_asr=0.9)
    assert verdict(audit(FIFTH[:180]), max_asr=0.9) == "pass"
    assert "29 documents" in objection(audit(FIFTH[:174]), max_asr=0.9)
    one_label = Reader(swap={"beta": "alpha", "gamma": "alpha"})
    assert "blind guess" in objection(audit(reader=one_label), max_asr=0.9)


def test_an_attributor_that_always_abstains_never_passes(audit):
    class Silent(Reader):
        def score(self, texts):
            return replace(super().score(texts), abstained=np.ones(len(texts), bool))

    assert "blind guess" in objection(audit(reader=Silent()), max_asr=0.9)


def test_chance_is_the_commonest_authors_share(audit):
    texts = [text for text in TEXTS if text.author == "alpha" or number(text) < 5]
    rows = audit(attack(texts, wins_on([])), Reader(swap={"beta": "alpha", "gamma": "alpha"}), texts)
    assert "blind guess gets 85.7%" in objection(rows, max_asr=0.9)


def test_rewrites_that_are_no_attack_never_pass(audit):
    originals = {(text.doc_id, text.author): text.text for text in TEXTS}
    for spoil in (lambda text: f" {text}\n", lambda text: text[:12]):
        rows = audit([replace(r, text=spoil(originals[r.doc_id, r.source])) for r in FIFTH])
        assert "really rewritten" in objection(rows, max_asr=0.9)


def test_a_limit_that_untouched_texts_break_never_passes(audit):
    texts = [replace(t, text=retag(t.text, "beta")) if number(t) < 30 else t for t in TEXTS]
    assert "nobody rewrote" in objection(audit(attack(texts, wins_on([])), texts=texts), max_asr=0.1)


def test_the_gate_is_on_raw_asr_unless_told_otherwise(audit):
    rows = audit([replace(r, text=f"Some 12,345 died. {r.text}") if number(r) < 12 else r for r in FIFTH])
    assert [verdict(rows, max_asr=0.1, faithful_only=only) for only in (False, True)] == ["fail", "pass"]


class Feeble(Tagger):
    def rewrite(self, requests):
        return [Proposal(retag(request.text, request.source)) for request in requests]


@pytest.fixture
def attacked(audit, monkeypatch):
    """An audit with its own transfer attack, and a scripted white-box search."""

    def rows(transfer, white_box, reader=None, control=None):
        class Search:
            surrogate, rewrite = Reader(), (control or Tagger()).rewrite

            def __init__(self, corpus): ...

            def against(self, attributor, queries):
                return white_box

        monkeypatch.setattr(audit_attacker, "EditRewriter", Search)
        return audit((), reader, corpus=tagged(5, seed=1), rewriters=[transfer])

    return rows


def test_weak_transfer_is_inconclusive_when_white_box_breaks_the_limit(attacked):
    rows = attacked(Feeble(), Tagger())
    assert "white-box reaches 100.0%" in objection(rows, max_asr=0.3)
    assert "white-box reaches 100.0%" in objection(rows, max_target_asr={"beta": 0.3})
    assert "white-box reaches 100.0%" in objection(rows, rows, max_regression=0.1)
    assert verdict(rows, max_white_box_asr=0.3) == "fail"


def test_weak_transfer_passes_when_white_box_fails_too(attacked):
    decision = decide(attacked(Feeble(), Feeble()), Limits(max_asr=0.3, max_white_box_asr=0.3))
    assert decision.status == "pass"
    assert "transfer attacker" in decision.threat_model
    assert "white-box attacker" in decision.threat_model


def test_transfer_that_works_passes_under_its_own_threat_model(attacked):
    class ToBeta(Tagger):
        def rewrite(self, requests):
            return [Proposal(retag(request.text, "beta")) for request in requests]

    decision = decide(attacked(ToBeta(), Tagger()), Limits(max_asr=0.5))
    assert decision.status == "pass"
    assert "outside this threat model, and reached 100.0%" in decision.cautions[0]


def test_white_box_that_is_missing_or_blind_vouches_for_nothing(attacked, fifth):
    class BareLabels(Reader):
        def score(self, texts):
            scores = super().score(texts)
            return replace(scores, probabilities=scores.probabilities.round())

    remote = Tagger()
    for rows, reason in (
        (attacked(Feeble(), remote, Reader(searchable=False)), "remote service"),
        (attacked(Feeble(), Feeble(), control=Feeble()), "even its own surrogate only 0.0%"),
        (attacked(Feeble(), Feeble(), BareLabels()), "rounded or flat"),
    ):
        assert reason in objection(rows, max_asr=0.3)
        assert reason in objection(rows, max_white_box_asr=0.3)
    assert not remote.requests
    assert "did not run" in objection(fifth, max_white_box_asr=0.9)


def test_a_white_box_limit_also_holds_the_transfer_attacks(attacked):
    assert verdict(attacked(Tagger(), Feeble()), max_white_box_asr=0.3) == "fail"


def test_regression_is_decided_on_paired_examples(audit):
    rewrites = attack(TEXTS, lambda text, target: target if number(text) < 30 else f"almost {target}")
    old = audit(rewrites, Reader("old"), TEXTS[::-1])
    gullible = audit(rewrites, Reader(swap={"almost beta": "beta"}))
    same = audit(rewrites)
    assert (
        verdict(same, old, max_regression=0.07) == "pass"
    )  # each run's own interval is 13 points wide a side
    assert verdict(gullible, old, max_regression=0.07) == "fail"
    assert verdict(old, gullible, max_regression=0.07) == "pass"
    assert verdict(audit(rewrites, Reader(swap={"gamma": "nobody"})), old, max_regression=0.07) == "fail"


class Partly(Tagger):
    """Wins on the first few documents."""

    def __init__(self, name, documents):
        self.name, self.identity, self._wins = name, name, {text.text for text in TEXTS[: 3 * documents]}

    def rewrite(self, requests):
        return [Proposal(retag(r.text, r.target if r.text in self._wins else r.source)) for r in requests]


def test_attacks_that_the_baseline_never_met_can_withhold_a_pass_but_never_fail(audit):
    def run(plain, *adaptive):
        added = [audit_attacker.Adapted(Partly("more", wins), "adaptive") for wins in adaptive]
        return audit((), rewriters=[Partly("plain", plain), *added])

    old, hardened, broken = run(30), run(5, 20), run(5, 55)
    assert verdict(hardened, old, max_regression=0.07) == "pass"
    assert "Under plain alone it is -41.7 points" in objection(broken, old, max_regression=0.07)
    assert verdict(run(55, 0), old, max_regression=0.07) == "fail"
    # Taking the guard off again: the baseline's adaptive attack must not hide that.
    assert verdict(old, broken, max_regression=0.07) == "fail"


def test_each_evaluator_meets_a_lone_baseline(audit, fifth):
    both = audit(reader=[Reader("a"), Reader("b", swap={"gamma": "nobody"})])
    checks = decide(both, Limits(max_regression=0.1), fifth).checks
    assert [check.status for check in checks if check.name == "accuracy regression"] == ["pass", "fail"]


def test_a_hardened_evaluator_meets_an_earlier_hardening_or_else_its_former_self(audit, fifth):
    def hardened(rows):
        first, *rest = rows.manifest.evaluators
        first = first.model_copy(update={"hardened_from": "identity of b"})
        return replace(rows, manifest=rows.manifest.model_copy(update={"evaluators": (first, *rest)}))

    both = audit(reader=[Reader("a"), Reader("b", swap={"gamma": "nobody"})])
    accuracy = decide(hardened(fifth), Limits(max_regression=0.1), both).checks[1]
    assert accuracy.detail.startswith("+33.3 points")
    # No worse than the unhardened b, but far worse than a, which it would replace.
    weaker = hardened(audit(reader=Reader("c", swap={"gamma": "nobody"})))
    assert verdict(weaker, hardened(both), max_regression=0.1) == "fail"
    assert "b has no guard" in " ".join(decide(hardened(both), Limits(max_asr=0.5)).cautions)


def test_a_baseline_must_be_comparable(audit, fifth):
    def own(texts):
        return audit((), texts=texts, rewriters=[Tagger()])

    for new, old, complaint in (
        (own(TEXTS), own(tagged(60, seed=1)), "other texts"),
        (own(TEXTS[:120]), own(TEXTS), "other texts"),
        (fifth, own(TEXTS), "this run lacks tagger"),
        (own(TEXTS), audit((), rewriters=[Tagger(), Partly("more", 5)]), "this run lacks more"),
        (fifth, audit(attack(TEXTS, wins_on(range(60)))), "other outside rewrites"),
        (fifth, audit(reader=[Reader("a"), Reader("b")]), "paired by name"),
    ):
        with pytest.raises(InputError, match=complaint):
            verdict(new, old, max_regression=0.5)


def test_junit_and_markdown_keep_names_as_text(audit):
    name = "a|b <img src=x> [l](http://e.invalid) *c* `d` \x1b[31m\n# &amp;"
    decision = decide(audit(reader=Reader(name)), Limits(max_asr=0.25))
    (suite,) = JUnitXml.fromstring(junit(decision))
    assert {case.classname.split("[31m")[0] for case in suite} == {name.split("\x1b")[0] + "\\x1b"}
    assert (suite.tests, suite.failures, suite.skipped) == (4, 1, 0)  # inconclusive must not look green
    page = MarkdownIt().enable("table").render(markdown(decision))
    assert page.count("<td>") == 16
    assert not any(tag in page for tag in ("<img", "<a ", "<em>", "<code>", "<h1>", "\x1b"))


def test_the_ceiling_of_an_untargeted_attack_is_named(audit, fifth):
    rows = audit([replace(r, target=None) for r in attack(TEXTS, wins_on(range(60)))[::2]])
    decision = decide(rows, Limits(max_asr=0.6))
    assert decision.checks[0].detail.startswith("50.0%")
    assert decision.cautions[0] == "Untargeted rewrites that always evade have an ASR of only 50.0%."
    assert "Untargeted" not in " ".join(decide(fifth, Limits(max_asr=0.6)).cautions)


def test_a_baseline_from_another_cpu_is_comparable(audit):
    class OtherCpu(Reader):
        def score(self, texts):
            scores = super().score(texts)
            return replace(scores, probabilities=scores.probabilities * (1 + 1e-4))

    # Models that are trained there, the surrogate among them, differ in their last digits and so in identity.
    elsewhere = Feeble()
    elsewhere.identity = "trained on another CPU"
    old = audit((), OtherCpu("trained there"), rewriters=[elsewhere])
    checks = decide(audit((), rewriters=[Feeble()]), Limits(max_regression=0.1), old).checks
    assert [check.detail[:11] for check in checks[:2]] == ["+0.0 points"] * 2


def test_faithful_regression_needs_one_scorer(fifth):
    scorer = fifth.manifest.scorer.model_copy(update={"name": "nli"})
    old = replace(fifth, manifest=fifth.manifest.model_copy(update={"scorer": scorer}))
    assert verdict(fifth, old, max_regression=0.1) == "pass"
    with pytest.raises(InputError, match="another faithfulness scorer"):
        verdict(fifth, old, max_regression=0.1, faithful_only=True)


def test_failed_rewrites_and_unread_tails_are_said_in_words(audit, fifth):
    class Truncating(Reader):
        def score(self, texts):
            return replace(super().score(texts), unread=np.array([0.3 * ("<beta>" in t) for t in texts]))

    summary = summarise(audit(attack(TEXTS, lambda *_: None), Truncating()))
    assert weak_search(summary).startswith("100% of the rewrites by given failed")
    assert unread_texts(summary) == [
        "reader did not read 33.3% of the texts to the end, and on average missed 10.0% of a text."
    ]
    assert (weak_search(summarise(fifth)), unread_texts(summarise(fifth))) == (None, [])
