"""Time the real TUI through a terminal: its first screen, its keys on 100,000 rewrites, and the Workbench.

    python benchmarks/tui.py DATA [--keep FOLDER] [--size 160x50]

DATA holds news/. A key's time runs from the key to the last byte that it makes the TUI write.
"""

import argparse
import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from audit import enlarged

from fpguard.audit.report import write_summary
from fpguard.audit.run import Run
from fpguard.corpus.reading import read_texts
from fpguard.defend.train import train_attributor
from fpguard.workflows.audit import run_audit

DOWN, UP, RIGHT, LEFT, PAGE_DOWN, HOME, END = (
    f"\x1b[{code}" for code in ("B", "A", "C", "D", "6~", "H", "F")
)
SELECT_ALL = "\x1b[18~"
IDLE = 0.05  # CPU seconds in two seconds
QUIET = 0.3  # seconds without output, after which a key has had its effect


class Terminal:
    def __init__(self, folder: Path, size: str, *arguments: str) -> None:
        self._end, theirs = pty.openpty()
        columns, rows = map(int, size.split("x"))
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self._since = time.perf_counter()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "fpguard", "tui", *arguments],
            cwd=folder,
            env={**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)

    def send(self, keys: str) -> "Terminal":
        self._since = time.perf_counter()
        os.write(self._end, keys.encode())
        return self

    def until(self, words: str) -> float:
        seen = b""
        while words.encode() not in seen:
            if not select.select([self._end], [], [], 60)[0]:
                sys.exit(f"The TUI never showed {words!r}.")
            seen = seen[-200:] + os.read(self._end, 1 << 16)
        return time.perf_counter() - self._since

    def settled(self, quiet: float = QUIET) -> float:
        last = self._since
        while select.select([self._end], [], [], quiet)[0]:
            os.read(self._end, 1 << 16)
            last = time.perf_counter()
        return last - self._since

    def time(self, name: str, keys: list[str], quiet: float = QUIET) -> None:
        report(name, [self.send(key).settled(quiet) for key in keys])

    def usage(self) -> tuple[float, float]:
        """Its CPU seconds so far, and its peak memory in MB."""
        stat, status = (Path(f"/proc/{self._process.pid}/{name}").read_text() for name in ("stat", "status"))
        ticks = sum(map(int, stat.rpartition(")")[2].split()[11:13]))
        return ticks / os.sysconf("SC_CLK_TCK"), int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def cost_until_idle(self) -> float:
        """The CPU seconds that it takes from now on, which a busy machine does not stretch."""
        readings = [self.usage()[0]]
        while len(readings) < 2 or readings[-1] - readings[-2] > IDLE:
            end = time.perf_counter() + 2
            while (left := end - time.perf_counter()) > 0:
                if select.select([self._end], [], [], left)[0]:
                    os.read(self._end, 1 << 16)
            readings.append(self.usage()[0])
        return round(readings[-1] - readings[0], 2)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._end)


def report(name: str, seconds: list[float]) -> None:
    print(f"  {name:<54}{statistics.median(seconds) * 1000:>7.0f}{max(seconds) * 1000:>7.0f}", flush=True)


def prepare(data: Path, work: Path) -> None:
    if not (work / "large" / "summary.json").exists():
        bundle = train_attributor(data / "defender.jsonl", work / "stylo")
        run = run_audit(bundle, data / "test.jsonl", work / "run", corpus=data / "attacker.jsonl")
        write_summary(Run.save(work / "large", enlarged(run.rows, 100_000)))


def first_screens(work: Path, size: str) -> None:
    for name, arguments, words in (("the runs nearby", (), "ASR"), ("the verdict", ("large",), "Rewriting")):
        seconds = []
        for _ in range(3):
            terminal = Terminal(work, size, *arguments)
            seconds.append(terminal.until(words))
            terminal.close()
        report(f"First screen, with {name}", seconds)


def keys(terminal: Terminal) -> None:
    report("Rows checked, figures recomputed and gate decided", [terminal.until("FAIL")])
    terminal.settled(2)
    terminal.time("A screen's first visit", list("23567"), quiet=0.6)
    terminal.time("Switching screens", list("1235671232"))
    terminal.time("Paths: moving", [DOWN, LEFT, UP, RIGHT] * 2)
    terminal.time("Paths: next attack", ["a"] * 6)
    terminal.send("3").settled()
    terminal.time("Examples: next row", [DOWN] * 20)
    terminal.time("Examples: next page, last row, first row", [PAGE_DOWN, PAGE_DOWN, END, HOME] * 2)
    terminal.time("Examples: next filter", list("ssggrrc"))
    terminal.send("/").settled()
    echoes, results = [], []
    for letter in "police":
        echoes.append(terminal.send(letter).until("\x1b"))
        results.append(terminal.settled(1))
    report("Examples: a letter of a search, until it shows", echoes)
    report("Examples: a letter of a search, until its results do", results)
    terminal.send("\r").settled()


def workbench(terminal: Terminal, data: Path) -> None:
    terminal.send("4").until("enter applies")
    terminal.settled(1)
    terminal.time("Workbench: applying an edit, or undoing it", ["\r", "u"] * 4)
    terminal.send("i").settled()
    words = " ".join(text.text for text in read_texts(data / "test.jsonl")[::4]).split()
    for count in (100, 500):
        terminal.send(SELECT_ALL).settled()
        terminal.send(f"\x1b[200~{' '.join(words[:count])}\x1b[201~").until("enter applies")  # as a paste
        terminal.settled(1)
        terminal.time(f"Workbench: a letter into {count} words, to the last effect", list("; it; so"), 0.6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="A folder to keep the runs in, and to reuse them from.")
    parser.add_argument("--size", default="80x24")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work, data = arguments.keep or Path(scratch), arguments.data / "news"
        prepare(data, work)
        print(f"{arguments.size + ', in ms':<56}{'median':>7}{'worst':>7}")
        first_screens(work, arguments.size)
        terminal = Terminal(work, arguments.size, "large")
        keys(terminal)
        terminal.close()
        terminal = Terminal(work, arguments.size, "run")
        terminal.until("FAIL")
        workbench(terminal, data)
        terminal.close()


if __name__ == "__main__":
    main()
