"""Run a command in a pseudo-terminal. Uses only the standard library, since .ci/check-wheel imports it."""

import os
import pty
import re
import select
import subprocess
import termios
import time

TIMEOUT_SECONDS = 120
_ROWS, _COLUMNS = 24, 80
_ESCAPE_SEQUENCE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")


class PseudoTerminal:
    def __init__(self, *command):
        self._descriptor, child_descriptor = pty.openpty()
        termios.tcsetwinsize(child_descriptor, (_ROWS, _COLUMNS))
        self._process = subprocess.Popen(
            command,
            stdin=child_descriptor,
            stdout=child_descriptor,
            stderr=child_descriptor,
            env=os.environ | {"TERM": "xterm-256color", "LINES": str(_ROWS), "COLUMNS": str(_COLUMNS)},
            start_new_session=True,
        )
        os.close(child_descriptor)
        self._output = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self._process.kill()
        self._process.wait()
        os.close(self._descriptor)

    @property
    def text(self):
        """The output since the last `send_keys`, without escape sequences."""
        return _ESCAPE_SEQUENCE.sub(b"", self._output).decode(errors="replace")

    def send_keys(self, keys):
        self._output = b""
        os.write(self._descriptor, keys.encode())

    def wait_for_text(self, expected):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while expected not in self.text:
            assert self._read_output(deadline), f"The process exited before {expected!r}:\n{self.text}"

    def wait_for_exit(self):
        """Return the exit code. The output is read meanwhile, since a full buffer blocks the process."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._read_output(deadline):
            pass
        return self._process.wait(TIMEOUT_SECONDS)

    def _read_output(self, deadline):
        """Append the next chunk of output, and return False at the end of the stream."""
        timeout = deadline - time.monotonic()
        is_readable = timeout > 0 and select.select([self._descriptor], [], [], timeout)[0]
        assert is_readable, f"Timeout after {TIMEOUT_SECONDS} seconds:\n{self.text}"
        try:
            chunk = os.read(self._descriptor, 65536)
        except OSError:  # Linux reports the end of the stream as EIO
            return False
        self._output += chunk
        return bool(chunk)
