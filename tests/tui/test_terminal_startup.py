"""Start the installed command in a pseudo-terminal, with the driver and event loop that users get."""

import sys
from pathlib import Path

import pytest

from tests.tui.pseudo_terminal import PseudoTerminal

SCRIPT = [Path(sys.executable).with_name("fpguard")]
MODULE = [sys.executable, "-m", "fpguard"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ([*SCRIPT, "tui"], "Try the demo"),
        ([*MODULE, "tui"], "Try the demo"),
        ([*SCRIPT, "tui", "run"], "at ASR ≤ 10%"),
        ([*SCRIPT, "tui", "run", "--max-asr", "0.45"], "at ASR ≤ 45%"),
        ([*SCRIPT, "tui", "run", "--policy", "policy.toml"], "by the policy"),
        ([*SCRIPT, "tui", "stylo"], "stylo holds no finished audit"),
    ],
    ids=["no argument", "python -m", "run", "limit", "policy", "not a run"],
)
def test_each_invocation_starts_and_quits(home, command, expected):
    Path("policy.toml").write_text("max_asr = 0.5")
    with PseudoTerminal(*command) as terminal:
        terminal.wait_for_text(expected)
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0, terminal.text


def test_the_attributor_option_selects_the_model(home):
    Path("constant.py").write_text("def score(texts): return [{'alpha': 0.9, 'beta': 0.1}] * len(texts)")
    with PseudoTerminal(*SCRIPT, "tui", "--attributor", "constant:score") as terminal:
        terminal.wait_for_text("Try the demo")
        terminal.send_keys("4")
        terminal.wait_for_text("constant:score")
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0, terminal.text


@pytest.mark.parametrize("arguments", [[], ["run"]], ids=["no argument", "run"])
def test_each_screen_opens(home, arguments):
    footer_labels = {
        "7": "r verify",
        "6": "s swap",
        "5": "y copy command",
        "4": "i type",
        "3": "z zoom",
        "2": "d domain",
        "1": "lower limit",
        "o": "d demo",
    }
    with PseudoTerminal(*SCRIPT, "tui", *arguments) as terminal:
        terminal.wait_for_text("quit")
        for key, expected in footer_labels.items():
            terminal.send_keys(key)
            terminal.wait_for_text(expected)
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0, terminal.text
