import pickle
import re
from pathlib import Path
from threading import Event

from fpguard.attack import runner
from fpguard.attack.edits import EditRewriter
from fpguard.audit.run import Run
from fpguard.models.loading import LoadOptions
from fpguard.tui.launch import Launch
from fpguard.tui.widgets.editor import Editor
from fpguard.workflows.audit import AuditSettings, run_audit
from tests.synthetic import make_corpus, save
from tests.tui.driving import User, asynchronous

RUN = Path("run")


@asynchronous
async def test_the_workbench_scores_steps_and_undoes(home):
    async with User(RUN, (160, 50)) as user:
        await user.press("4")
        await user.sees("Attributor stylo", "Corpus attacker.jsonl", "stylo says alpha", "Next edit towards")
        await user.click(user.app.screen.choice("target").value + " ▾")
        await user.press("end", "enter")
        await user.sees("Next edit towards gamma")
        await user.press("g", "g")
        await user.sees("Next edit towards beta", "enter applies")
        editor = user.app.screen.query_one(Editor)
        original, marks = editor.text, editor.get_line(0)
        assert {"said", "about"} & {
            original[span.start : span.end] for span in marks.spans if span.style.underline
        }
        await user.press("enter")
        await user.sees("after 1 edit", r"beta \S+ \d+% \+\d+")
        assert editor.text != original
        await user.press("u")
        await user.sees("None yet", "enter applies")
        assert editor.text == original
        await user.press("r")
        await user.sees("stylo says beta", "Words for and against beta")
        await user.press("z", "i", "f7", "q")
        await user.sees("stylo abstains")
        await user.press("backspace")
        await user.type(make_corpus(1, seed=7)[2].text.replace(". ", ".\r\n"))
        await user.sees("stylo says gamma", "Words for and against gamma")
        await user.press("escape")
        await user.type(original)
        await user.sees("stylo says alpha")
        assert editor.text == original


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


@asynchronous
async def test_a_pickle_is_not_offered_and_needs_leave_of_its_own(home):
    Path("model.pkl").write_bytes(pickle.dumps(Trap()))
    async with User() as user:
        await user.press("4")
        await user.sees("Attributor stylo", "Type a text")
        await user.press("a")
        assert "pkl" not in await user.sees("enter chooses")
        await user.press("slash", *"model.pkl", "enter")
        await user.sees("--allow-pickle")
    assert not Path("sprung").exists()
    launch = Launch(attributor="mine.pkl", load=LoadOptions(allow_pickle=True))
    assert launch.options_for(["mine.pkl", "stylo"]).allow_pickle
    assert not launch.options_for(["mine.pkl", "model.pkl"]).allow_pickle


@asynchronous
async def test_a_stress_test_is_cancelled_resumed_and_viewed(home, monkeypatch):
    go_on, chunks, rewrite = Event(), [], EditRewriter.rewrite

    def held_after_one_chunk(self, requests):
        chunks.append(requests)
        assert len(chunks) == 1 or go_on.wait(120)
        return rewrite(self, requests)

    monkeypatch.setattr(runner, "CHUNK_TEXTS", 3)
    monkeypatch.setattr(EditRewriter, "rewrite", held_after_one_chunk)
    async with User(RUN) as user:
        await user.press("5")
        await user.sees("fpguard audit stylo --texts test.jsonl --corpus attacker.jsonl --out stress-run")
        await user.press("r")
        await user.sees("Running estimates, from 1 of the 3", r"edits stylo \d+", "6 of 36")
        await user.press("x")
        await user.sees("Stopping")
        go_on.set()
        await user.sees("Cancelled")
        await user.click("Resume")
        await user.sees("Saved in stress-run", "--out stress-run-2")
        await user.press("v")
        await user.sees("Rewriting a text.* made stylo")
        assert user.app.folder == Path("stress-run")
    assert len({tuple(chunk) for chunk in chunks[:6]}) == 6
    assert Run.open("stress-run").summary.attacks == Run.open(RUN).summary.attacks


@asynchronous
async def test_a_bad_stress_test_says_why_and_can_be_put_right(home):
    async with User() as user:
        await user.press("5")
        await user.click("edits ▾")
        await user.click("teacher")
        await user.press("escape")
        await user.sees("--method edits --method teacher", "Rewriter")
        await user.press("r")
        await user.sees("✗ .*needs a chat model", "r run")


@asynchronous
async def test_a_claim_gets_a_verdict_with_its_evidence(home):
    save("vendor.jsonl", [text for text in make_corpus(40, seed=9) if text.author != "gamma"])
    async with User(RUN) as user:
        await user.press("7")
        await user.sees("Written by alpha")
        await user.click("choose ▾")
        await user.press("slash")
        await user.type("'vendor.jsonl' ")  # as a terminal pastes a dropped file
        await user.press("enter")
        await user.click("one ▾")
        await user.press(*"author", "enter", "r")
        await user.sees("✗ CONTRADICTED beta 40 texts")
        await user.press("down")
        await user.sees(
            "CONTRADICTED the claim that alpha wrote the batch beta", "Likeliest other author: beta"
        )
        await user.click("alpha ▾")
        await user.press("down", "enter")
        assert not re.search("CONTRADICTED", await user.sees("Written by beta", "Then press r"))


@asynchronous
async def test_a_claim_that_the_open_run_never_forged_is_still_verified(home):
    settings = AuditSettings(targets=["beta"], white_box_queries=1_000)
    run_audit("stylo", "test.jsonl", "narrow", settings, corpus="attacker.jsonl")
    async with User(Path("narrow"), (160, 50)) as user:
        await user.press("7")
        await user.sees("Written by alpha")
        await user.click("choose ▾")
        await user.click("test.jsonl")
        await user.press("r")
        await user.sees("How easily alpha can be forged is unmeasured")
        await user.click("alpha ▾")
        await user.press("slash", *"BETA", "enter", "r")
        await user.sees("text off as beta's to this attributor")
