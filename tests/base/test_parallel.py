import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial

import joblib
import pytest

from fpguard.attack import runner
from fpguard.attack.edits import EditRewriter
from fpguard.base import parallel
from tests.helped import pid_once_helped
from tests.synthetic import AUTHORS, make_corpus

# It has no main guard, and a helper that ran it again would print twice.
SCRIPT = """
import sys
from functools import partial
from pathlib import Path
from fpguard.base import parallel
from tests.helped import hang
print("started", flush=True)
parallel._cores_in_quota, parallel._SECONDS_A_HELPER = lambda: 2, 1e-12
list(parallel.spread(partial(hang, Path(sys.argv[1])), range(4)))
"""


@pytest.fixture
def helpers(monkeypatch):
    """Two cores, and any work is worth a helper. Lists those that are started."""
    started, start = [], parallel._start_helper
    monkeypatch.setattr(parallel, "worker_count", lambda: 2)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(parallel, "_SECONDS_A_HELPER", 1e-12)
    monkeypatch.setattr(parallel, "_start_helper", lambda: started.append(start()) or started[-1])
    return started


def test_a_helper_shares_the_work_and_is_gone_afterwards_even_from_a_thread(helpers, tmp_path):
    results, job = [], partial(pid_once_helped, tmp_path, os.getpid(), False)
    thread = threading.Thread(target=lambda: results.extend(parallel.spread(job, range(6))))
    thread.start()
    thread.join()
    assert sorted((place, item) for place, (item, _) in results) == [(n, n) for n in range(6)]
    assert {pid for _, (_, pid) in results} == {os.getpid(), helpers[0].pid}
    assert helpers[0].poll() is not None


def test_the_item_of_a_helper_that_fails_is_done_again(helpers, tmp_path):
    results = dict(parallel.spread(partial(pid_once_helped, tmp_path, os.getpid(), True), range(6)))
    assert results == {n: (n, os.getpid()) for n in range(6)}


def test_an_error_is_raised_as_it_is_and_ends_the_helpers(helpers):
    with pytest.raises(ValueError, match="'x'"):
        list(parallel.spread(int, ["1", "2", "x", "4"]))
    with closing(parallel.spread(int, "1234")) as results:
        assert [next(results), next(results)] == [(0, 1), (1, 2)]
    assert [helper.poll() is not None for helper in helpers] == [True, True]


def test_light_work_starts_no_helper(helpers, monkeypatch):
    monkeypatch.setattr(parallel, "_SECONDS_A_HELPER", 1e9)
    assert list(parallel.spread(lambda n: -n, range(5))) == [(n, -n) for n in range(5)]
    assert not helpers


def test_a_cpu_quota_of_one_core_starts_no_helper(helpers, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    assert dict(parallel.spread(int, "0123")) == {n: n for n in range(4)}
    assert not helpers


def test_the_work_is_done_where_no_helper_can_start(helpers, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert dict(parallel.spread(int, "0123")) == {n: n for n in range(4)}


@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_no_helper_outlives_a_script_that_is_stopped(name, tmp_path, pytestconfig):
    (tmp_path / "script.py").write_text(SCRIPT)
    os.mkfifo(tmp_path / "busy")
    with (
        subprocess.Popen(
            [sys.executable, tmp_path / "script.py", tmp_path / "busy"],
            env={**os.environ, "PYTHONPATH": str(pytestconfig.rootpath)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        ) as script,
        (tmp_path / "busy").open() as busy,
    ):
        script.send_signal(getattr(signal, name))
        assert busy.read() == ""  # the pipe ends when the helper does, unless it lives to write
        assert script.stdout.read() == b"started\n"


def test_edits_are_the_same_from_a_helper(helpers, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "CHUNK_TEXTS", 2)
    rewriter, texts = EditRewriter(make_corpus(12)), make_corpus(3, seed=1)
    rewriter.portable = False
    alone = runner.rewrite_texts(rewriter, texts, AUTHORS, folder=tmp_path / "alone")
    assert not helpers

    def after_the_helper(waiting, finished):
        return finished.get(timeout=120)

    rewriter.portable = True
    monkeypatch.setattr(parallel, "_next_turn", after_the_helper)
    assert runner.rewrite_texts(rewriter, texts, AUTHORS, folder=tmp_path / "helped") == alone
    assert len(helpers) == 1
