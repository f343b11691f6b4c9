"""However a command is stopped, it exits with no verdict, and the same command then ends as it would have."""

import errno
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fpguard.base.files import own_folder
from fpguard.defend.train import train_attributor
from fpguard.workflows import gate
from tests.synthetic import make_corpus, save

COMMANDS = {
    "audit": "audit ../model --texts ../test.jsonl --corpus ../attacker.jsonl --out out",
    "train": "defend train ../attacker.jsonl --out out",
    "attack": "attack run ../test.jsonl --corpus ../attacker.jsonl --out out.jsonl",
    "counterfactual": "defend counterfactual ../defender.jsonl --texts ../test.jsonl "
    "--corpus ../attacker.jsonl --extra gamma --arch tfidf --out out",
    "harden": "defend harden ../many.jsonl --rounds 1 --out out",
    "split": "corpus split ../attacker.jsonl --out out",
}

# Kills itself when its nth file is written but not yet in place.
KILLED = """
import itertools, os, signal, sys
from fpguard.cli import main
write, writes = int(sys.argv.pop(1)), itertools.count()
os.fsync = lambda _: next(writes) == write and os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    train_attributor(save(folder / "defender.jsonl", make_corpus(10, seed=1)), folder / "model")
    save(folder / "attacker.jsonl", make_corpus(10, seed=2))
    save(folder / "many.jsonl", make_corpus(30, seed=4))
    save(folder / "test.jsonl", make_corpus(3, seed=3))
    return folder


@pytest.fixture
def enter(project, monkeypatch):
    def new_folder(name):
        (project / name).mkdir()
        monkeypatch.chdir(project / name)

    return new_folder


def results():
    files = (path for path in Path().rglob("*") if path.is_file() and "work" not in path.parts)
    return {path: path.read_bytes() for path in files}


def writes_fail(monkeypatch, at=None, error=None):
    """Count each file written, and raise `error` at one."""
    writes = []

    def fsync(file):
        writes.append(file)
        if len(writes) - 1 == at:
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    return writes


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_a_full_disk_or_ctrl_c_loses_nothing(cli, enter, monkeypatch, name):
    command, rng = COMMANDS[name].split(), random.Random(name)
    enter(f"{name}-whole")
    writes = writes_fail(monkeypatch)
    assert cli(*command).code == 0
    expected, count = results(), len(writes)

    def kill(at):
        script = [sys.executable, "-c", KILLED, str(at), *command]
        assert subprocess.run(script, capture_output=True).returncode == -signal.SIGKILL

    def fill_the_disk(at):
        writes_fail(monkeypatch, at, OSError(errno.ENOSPC, "No space left on device"))
        outcome = cli(*command)
        assert (outcome.code, outcome.out) == (2, "")
        assert outcome.err.endswith("Error: [Errno 28] No space left on device\n")

    def press_ctrl_c(at):
        writes_fail(monkeypatch, at, KeyboardInterrupt())
        outcome = cli(*command)
        assert (outcome.code, outcome.out, "Traceback" in outcome.err) == (130, "", False)

    for stop in (kill, fill_the_disk, press_ctrl_c):
        at = rng.randrange(count)
        enter(f"{name}-{stop.__name__}")
        stop(at)
        writes_fail(monkeypatch)
        assert cli(*command).code == 0
        assert results() == expected, f"after {stop.__name__} at write {at}"


def test_a_second_audit_leaves_the_first_ones_folder_alone(cli, enter):
    enter("two-at-once")
    command = COMMANDS["audit"].split()
    assert cli(*command).code == 0
    before = results()
    with own_folder("out", "run"):
        second = subprocess.run([sys.executable, "-m", "fpguard", *command], capture_output=True, text=True)
    assert (second.returncode, "Another fpguard job" in second.stderr) == (2, True)
    assert results() == before


class Panic(BaseException):
    """As a Rust library raises."""


@pytest.mark.parametrize("crash", [KeyError(), EOFError(), MemoryError(), SystemExit(1), Panic()], ids=repr)
def test_no_crash_looks_like_a_failed_gate(cli, monkeypatch, crash):
    def run_gate(*_, **__):
        raise crash

    monkeypatch.setattr(gate, "run_gate", run_gate)
    assert cli("gate", "run", "--max-asr", 0.3).code == 2


def test_nor_does_an_error_that_cannot_be_written():
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([sys.executable, "-m", "fpguard", "corpus", "fetch"], stdout=writer, stderr=writer)
    os.close(writer)
    assert ended.returncode == 2


def test_a_container_with_no_locale(tmp_path):
    (tmp_path / "texts.csv").write_text("author,text\nZoë,It’s here.\n通义,Yes.\n", encoding="utf-8")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "fpguard", "corpus", "check", tmp_path / "texts.csv"]
    ended = subprocess.run(command, env=ascii_only, capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")
    assert rb"Zo\xeb" in ended.stdout
