"""Pure Python work, spread over the cores.

Helpers are fresh interpreters that hold nothing but two pipes. `multiprocessing` would fork a process that
has threads, or run the user's script again, and its pools outlive a parent that is killed.
"""

import os
import pickle  # only between this process and its own helpers
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

_SECONDS_A_HELPER = 3.0  # of work that is left. A helper takes about one to start
_MOST_HELPERS = 7  # each has its own copy of the function's data
_UNDONE = object()  # in place of a result: the calling thread must do the item


def worker_count() -> int:
    """The cores that this process may use, unless OMP_NUM_THREADS asks for fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(asked))) if asked.isdigit() else cores


def _cores_in_quota() -> int:
    """A container sees all its host's cores. Helpers beyond its CPU quota would only use up its memory."""
    from joblib import cpu_count  # too slow to import for every ONNX model

    return min(worker_count(), int(cpu_count()))


def spread[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[tuple[int, Result], None, None]:
    """Each item's place and result, as they finish. `function` must be pure, and picklable.

    The calling thread works too, and helpers join it only if the first item shows that they will pay. It
    also redoes an item that a helper fails on, so errors are raised here. Closing this ends the helpers.
    """
    if not items:
        return
    started = time.thread_time()
    first = function(items[0])
    seconds_left = (time.thread_time() - started) * (len(items) - 1)
    yield 0, first
    count = min(_cores_in_quota() - 1, len(items) - 2, _MOST_HELPERS, int(seconds_left / _SECONDS_A_HELPER))

    waiting, finished = SimpleQueue[tuple[int, Item]](), SimpleQueue[tuple[int, Any]]()
    for place in range(1, len(items)):
        waiting.put((place, items[place]))
    with ExitStack() as helpers:
        job = pickle.dumps(function) if count > 0 else b""
        for _ in range(count):
            try:
                process = _start_helper()
            except OSError:  # out of processes or memory, and the work needs no helper
                break
            thread = Thread(target=_feed, args=(process, job, waiting, finished), daemon=True)
            thread.start()
            helpers.callback(thread.join)
            helpers.callback(process.kill)
        del job
        for _ in items[1:]:
            place, result = _next_turn(waiting, finished)
            yield place, function(items[place]) if result is _UNDONE else result


def _next_turn(waiting: SimpleQueue[Any], finished: SimpleQueue[tuple[int, Any]]) -> tuple[int, Any]:
    """A helper's result if one is ready, or else an item for this thread to do."""
    if finished.empty():
        with suppress(Empty):
            return waiting.get_nowait()[0], _UNDONE
    return finished.get()


def _start_helper() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"},
    )


def _feed(process: Any, job: bytes, waiting: SimpleQueue[Any], finished: SimpleQueue[Any]) -> None:
    """Keep one helper busy, until no item is left or it dies."""

    def ask(message: bytes) -> Any:
        process.stdin.write(message)
        process.stdin.flush()
        return pickle.load(process.stdout)

    with suppress(Empty, EOFError, OSError, pickle.UnpicklingError), process:
        ask(job)  # it takes no item before it is ready, so nothing ever waits for it to start
        del job
        while True:
            (place, item), result = waiting.get_nowait(), _UNDONE
            try:
                result = ask(pickle.dumps(item))
            finally:
                finished.put((place, result))


def _serve() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr

    def answer(function: Callable[[Any], Any], item: Any) -> None:
        try:
            replies.write(pickle.dumps(function(item)))
            replies.flush()
        except BaseException:
            os._exit(1)

    # This thread only reads, so it sees at once that the pipe has closed, however the parent ended.
    try:
        function, worker = pickle.load(requests), ThreadPoolExecutor(1)
        answer(str, "ready")
        while True:
            worker.submit(answer, function, pickle.load(requests))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
