import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test workers already fill the cores
os.environ["PYTHONWARNINGS"] = "error"  # for subprocesses; pyproject.toml sets the same for this process

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FPGUARD_CACHE", str(tmp_path_factory.mktemp("cache")))


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `fpguard ARGS...` in this process, through the real entry point."""
    from fpguard.cli import main

    def run(*args):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["fpguard", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run
