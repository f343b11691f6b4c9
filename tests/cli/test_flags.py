"""No flag is silently ignored."""

import json
import shlex

import pytest
from typer.main import get_command

from fpguard.cli.app import app
from tests.audit.scripted import attack, tagged, wins_on
from tests.chat_server import chat_server, completion
from tests.synthetic import save


def commands(command, *path):
    if hasattr(command, "commands"):
        for name, inner in command.commands.items():
            yield from commands(inner, *path, name)
    else:
        yield path, command


def test_every_command_refuses_a_second_value(cli):
    tried = 0
    for path, command in commands(get_command(app)):
        for option in [one for one in command.params if one.opts[0][0] == "-" and not one.multiple][:1]:
            flag = option.opts[0]
            outcome = cli(*path, *([flag, flag] if option.is_flag else [flag, "1", f"{flag}=2"]))
            assert (outcome.code, f"{flag} is given 2 times" in outcome.err) == (2, True), path
            tried += 1
    assert tried > 20


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("report run --texts --no-texts", "--texts is given 2 times"),
        ("predict m t --label-map a=b,a=c", "sets `a` twice"),
        ("predict m t --load timeout=1 --load timeout=2", "sets `timeout` twice"),
        ("predict m t --tokenizer a --load tokenizer=b", "`tokenizer` is set twice"),
        ("predict m t --load timeout", "as KEY=VALUE"),
        ("predict m t --text-column=", "--text-column is empty"),
        ("audit m --texts a --texts '' --out o", "--texts is empty"),
        ("gate '' --max-asr 0.3", "run is empty"),
        (
            "defend counterfactual c --texts t --out o --adapted-adapter x=a --adapted-adapter x=b",
            "`x` twice",
        ),
    ],
)
def test_a_value_that_would_be_lost_is_refused(cli, command, message):
    outcome = cli(*shlex.split(command))
    assert (outcome.code, message in outcome.err) == (2, True)


def test_the_audits_judge_can_be_served_with_a_key_of_its_own(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("unused")  # so that the search path is restored
    monkeypatch.setenv("JUDGE_KEY", "secret")
    save("texts.jsonl", tagged(2))
    save("rewrites.jsonl", attack(tagged(2), wins_on([0, 1])))
    (tmp_path / "model.py").write_text("from tests.audit.scripted import Reader\nreader = Reader()")
    line = "audit model.py:reader --texts texts.jsonl --rewrites rewrites.jsonl --out run"
    audit = line.split()

    def judge(body):
        return completion('PASS"}' if "indeed \\u003cbeta" in body["messages"][1]["content"] else 'MAJOR"}')

    with chat_server(judge) as server:
        served = "--judge", f"base_url={server.url}", "--judge", "api_key_env=JUDGE_KEY"
        assert "`api_key_env` has no effect on facts" in cli(*audit, *served).err
        assert "Name the judge's model" in cli(*audit, *served, "--faithfulness", "judge").err
        assert cli(*audit, *served, "--faithfulness", "judge", "--faithfulness-model", "wise").code == 0
    assert ({body["model"] for body in server.bodies}, set(server.keys)) == ({"wise"}, {"Bearer secret"})
    figures = json.loads((tmp_path / "run" / "summary.json").read_text())["attacks"]["given"]
    assert (figures["asr"]["value"], figures["faithful_asr"]["value"]) == pytest.approx((1, 1 / 3))
    assert "127.0.0.1" not in (tmp_path / "run" / "run.json").read_text()
