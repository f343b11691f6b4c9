"""Work for helper processes, which must be able to import it."""

import os
import sys
import time


def pid_once_helped(folder, parent, helper_fails, item):
    """Past the first item, the parent waits until a helper has taken one."""
    if os.getpid() != parent:
        (folder / "helped").touch()
        if helper_fails:
            raise MemoryError
    for _ in range(6000):
        if not item or (folder / "helped").exists():
            return item, os.getpid()
        time.sleep(0.02)
    raise AssertionError("No helper came.")


def hang(pipe, item):
    """Past the first item, nothing finishes. A helper holds `pipe` open meanwhile."""
    if sys.argv[0].endswith("parallel.py"):
        with pipe.open("w") as busy:
            time.sleep(60)
            busy.write("still alive")
    time.sleep(60 * bool(item))
