"""CPU time and peak memory of each core command, of the Python API and of the TUI, as the input grows.

    python benchmarks/scale.py DATA --keep FOLDER [--inputs 1x 10x ...] [--jobs train audit ...]

Each cell is measured in a process of its own, on one thread, and saved in FOLDER. The same command resumes,
and ends with a table of all that FOLDER holds. Start a new FOLDER after a change to fpguard.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path

import fpguard
from fpguard.base.files import write_file

INPUTS = {
    "small": "Small",
    "1x": "News",
    "10x": "10×",
    "100x": "100×",
    "long": "Long",
    "authors": "20 authors",
}
ATTACKED = "--texts test.jsonl --corpus attacker.jsonl"
COMMANDS = {  # the row's title, and the command line
    "check": ("`corpus check`", "corpus check attacker.jsonl defender.jsonl test.jsonl"),
    "split": ("`corpus split`", "corpus split attacker.jsonl defender.jsonl test.jsonl --out split"),
    "train": ("`defend train`", "defend train defender.jsonl --out train"),
    "suite": ("`defend suite`", "defend suite defender.jsonl --arch stylo --arch tfidf --out suite"),
    "harden": ("`defend harden`", "defend harden defender.jsonl --out harden"),
    "counterfactual": (
        "`defend counterfactual`",
        f"defend counterfactual defender.jsonl {ATTACKED} --extra grok --out counterfactual",
    ),
    "predict": ("`predict`", "predict train attacker.jsonl --out predict/rows.jsonl"),
    "verify": ("`verify --by author`", "verify train test.jsonl --claim gpt --by author"),
    "attack": ("`attack run`", "attack run test.jsonl --corpus attacker.jsonl --out attack/rows.jsonl"),
    "audit": ("`audit`", f"audit train {ATTACKED} --out audit"),
    "gate": ("`gate`", "gate audit --max-asr 0.3"),
    "report": ("`report`", "report audit"),
}
CALLS = {
    "train_attributor": lambda out: fpguard.train_attributor("defender.jsonl", out),
    "predict": lambda _: list(fpguard.predict("train", "attacker.jsonl")),
    "verify": lambda _: fpguard.verify("train", "test.jsonl", "gpt", by="author"),
    "run_audit": lambda out: fpguard.run_audit("train", "test.jsonl", out, corpus="attacker.jsonl"),
    "run_gate": lambda _: fpguard.run_gate("audit", max_asr=0.3),
}
ROWS = {
    **{job: title for job, (title, _) in COMMANDS.items()},
    **{f"api-{name}": f"Python: `{name}`" for name in CALLS},
    "tui-first": "TUI: first screen",
    "tui-ready": "TUI: rows checked",
    "tui-slowest": "TUI: slowest screen",
}
NEEDS = {  # the job whose output it reads, from a folder of that job's name
    **dict.fromkeys(("predict", "verify", "audit", "api-predict", "api-verify", "api-run_audit"), "train"),
    **dict.fromkeys(("gate", "report", "api-run_gate", "tui-first", "tui-ready", "tui-slowest"), "audit"),
}


def command(job, folder):
    log = folder / f"{job}.log"
    with log.open("w") as file:
        words = [sys.executable, "-m", "fpguard", *COMMANDS[job][1].split()]
        _, status, usage = os.wait4(subprocess.Popen(words, cwd=folder, stdout=file, stderr=file).pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
        raise RuntimeError(f"see {log}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def call(job, folder):
    """The second call in a process. The first reads other texts, so that no cache knows these."""
    for place in (folder.with_name("warm-up"), folder):
        with chdir(place):
            shutil.rmtree(job, ignore_errors=True)
            start = time.process_time()
            CALLS[job.removeprefix("api-")](job)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def screen(job, folder):
    """Until the run's verdict shows, until its rows are checked, or the costliest first visit after that."""
    from tui import Terminal

    terminal = Terminal(folder, "80x24", "audit")
    try:
        terminal.until("Rewriting")
        if job == "tui-first":
            return terminal.usage()
        terminal.cost_until_idle()
        if job == "tui-ready":
            return terminal.usage()
        costs = {key: terminal.send(key).cost_until_idle() for key in "256734"}
        print(f"  CPU seconds by screen: {costs}", flush=True)
        return max(costs.values()), terminal.usage()[1]
    finally:
        terminal.close()


def prepare(news, folder):
    import scale_inputs

    scale_inputs.prepare(news, folder.name, folder)


def apart(function, *arguments):
    """A child's peak memory starts from its parent's, so this process never holds a corpus."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def fill(job, folder, news):
    """Measure one cell, and first those that it needs, unless they are saved."""
    if (folder / f"{job}.cell").exists():
        return
    measure = command if job in COMMANDS else call if job.startswith("api-") else screen
    for place in [folder.with_name("warm-up"), folder] if measure is call else [folder]:
        if not (place / "test.jsonl").exists():
            apart(prepare, news, place)
        if job in NEEDS:
            fill(NEEDS[job], place, news)
    shutil.rmtree(folder / job, ignore_errors=True)  # or a job that was killed would resume
    seconds, megabytes = measure(job, folder) if measure is command else apart(measure, job, folder)
    cell = f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f}, {megabytes:,.0f}"
    write_file(folder / f"{job}.cell", cell)
    print(f"{folder.name:8} {job:21} {cell}", flush=True)


def table(keep):
    print(f"\n| | {' | '.join(INPUTS.values())} |\n|{'---|' * (len(INPUTS) + 1)}")
    for job, title in ROWS.items():
        paths = (keep / kind / f"{job}.cell" for kind in INPUTS)
        cells = (path.read_text() if path.exists() else "not run" for path in paths)
        print(f"| {title} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, required=True)
    parser.add_argument("--inputs", nargs="+", default=list(INPUTS), choices=INPUTS)
    parser.add_argument("--jobs", nargs="*", default=list(ROWS), choices=ROWS)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    for kind in arguments.inputs:
        for job in arguments.jobs:
            try:
                fill(job, arguments.keep.resolve() / kind, arguments.data / "news")
            except RuntimeError as error:
                print(f"{kind:8} {job:21} failed: {error}", flush=True)
    table(arguments.keep)


if __name__ == "__main__":
    main()
