import json
from dataclasses import replace

import pytest

from fpguard.attack import runner
from fpguard.attack.methods import METHODS
from fpguard.attack.unicode import UnicodeRewriter
from fpguard.base.files import own_folder
from fpguard.cli.attack_options import attack_settings
from fpguard.defend.train import train_attributor
from tests.synthetic import make_corpus, save
from tests.tiny_models import save_causal_lm

TEXTS = make_corpus(2, seed=1)


@pytest.fixture
def attack(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "texts.jsonl", TEXTS)
    save(tmp_path / "corpus.jsonl", make_corpus(20))

    def run(*args, out="out.jsonl"):
        outcome = cli("attack", "run", "texts.jsonl", "--corpus", "corpus.jsonl", "--out", out, *args)
        outcome.written = (tmp_path / out).read_text("utf-8") if outcome.code == 0 else ""
        outcome.rows = [json.loads(line) for line in outcome.written.splitlines()]
        return outcome

    return run


def test_the_default_is_one_edit_for_each_text_and_other_author(attack, tmp_path):
    done = attack()
    assert len({(row["doc_id"], row["source"], row["target"]) for row in done.rows}) == len(done.rows) == 12
    assert all(row["attack"] == "edits" and row["source"] != row["target"] for row in done.rows)
    assert any(row["text"] != row["original"] for row in done.rows)
    assert "Wrote 12 rows" in done.out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus.jsonl", "out.jsonl", "texts.jsonl"]


def test_shards_join_up_to_the_unsharded_file(attack):
    args = "--method", "unicode", "--method", "edits", "--rounds", 2
    whole = attack(*args)
    assert len(whole.rows) == 48
    assert "".join(attack(*args, "--shard", f"{i}/2").written for i in (1, 2)) == whole.written
    assert attack("--method", "unicode", "--shard", "1/100").code == 0  # more shards than texts


def test_the_same_command_resumes(attack, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "CHUNK_TEXTS", 2)
    expected = attack("--method", "unicode", out="whole.jsonl").written
    real, sources = UnicodeRewriter.rewrite, []

    def dying_once(self, requests):
        sources.append(requests[0].source)
        if len(sources) == 3:
            raise OSError("No space left on device")
        return real(self, requests)

    monkeypatch.setattr(UnicodeRewriter, "rewrite", dying_once)
    assert attack("--method", "unicode").code == 2
    assert not (tmp_path / "out.jsonl").exists()
    assert attack("--method", "unicode").written == expected
    assert sources == ["alpha", "beta", "gamma", "gamma"]


def test_authors_that_differ_only_in_case_are_the_same(attack, tmp_path):
    expected = attack("--method", "unicode").written
    save(tmp_path / "texts.jsonl", [replace(text, author=text.author.upper()) for text in TEXTS])
    assert attack("--method", "unicode").written == expected


def test_a_bundle_serves_as_the_surrogate_whatever_the_case_of_its_labels(attack, tmp_path):
    training = [replace(text, author=text.author.upper()) for text in make_corpus(20, seed=2)]
    train_attributor(training, tmp_path / "bundle")
    assert any(row["text"] != row["original"] for row in attack("--surrogate", "bundle").rows)
    assert "also an input" in attack("--surrogate", "bundle", out="bundle/manifest.json").err


def test_a_chat_model_that_never_finishes_gives_failed_rows(attack, tmp_path):
    pytest.importorskip("transformers")
    model = save_causal_lm(tmp_path / "model")
    done = attack("--method", "zero-shot", "--model", model, "--set", "prompted.max_tokens=1")
    assert len(done.rows) == 12
    assert all(row["text"] is None and row["failure"] for row in done.rows)
    assert "failed: cut_off" in done.out


@pytest.mark.parametrize("out", ["texts.jsonl", "./corpus.jsonl"])
def test_an_input_is_never_overwritten(attack, tmp_path, out):
    before = (tmp_path / out).read_bytes()
    assert "also an input" in attack(out=out).err
    assert (tmp_path / out).read_bytes() == before


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--bank", "bank.json"], "`teacher.bank` has no effect on edits"),
        (["--backend", "vllm"], "`generator.backend` has no effect on edits"),
        (["--set", "rounds"], "Write KEY=VALUE"),
        (["--rounds", "2", "--set", "rounds=3"], "`rounds` is set twice"),
        (["--rounds", "2", "--set", "rounds.more=3"], "`rounds.more` is set twice"),
        (["--shard", "0/2"], "no shard 0/2"),
    ],
)
def test_a_wrong_option_is_an_error(attack, args, message):
    done = attack(*args)
    assert done.code == 2
    assert message in done.err


def test_an_outside_source_is_rewritten_towards_every_author(attack, tmp_path):
    save(tmp_path / "texts.jsonl", [replace(TEXTS[0], author="delta"), TEXTS[1]])
    done = attack("--method", "edits", "--method", "unicode")
    outside, known = (
        [("delta", t) for t in ("alpha", "beta", "gamma")],
        [("beta", "alpha"), ("beta", "gamma")],
    )
    assert [(row["source"], row["target"]) for row in done.rows] == 2 * outside + 2 * known
    assert all(row["text"] for row in done.rows)
    assert "no text by delta" in done.err


def test_a_folder_of_another_kind_is_left_alone(attack, tmp_path):
    with own_folder(tmp_path / ".out.jsonl.parts", "bundle") as folder:
        assert attack("--method", "unicode").code == 2
    assert folder.exists()


def test_set_reads_toml_values_and_bare_words():
    assignments = ["teacher.examples=2", "teacher.polish=true", "teacher.building.wording=llm"]
    settings = attack_settings(assignments, {"method": ["teacher"], "model": "m", "rounds": None})
    assert settings.teacher == {"examples": 2, "polish": True, "building": {"wording": "llm"}}


def test_the_help_names_every_method(cli):
    words = "".join(cli("attack", "run", "--help").out.split())
    assert [name for name in METHODS if name not in words] == []
