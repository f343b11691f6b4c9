import json
import os
import subprocess
import sys

import pytest

from fpguard.base.errors import InputError, MissingExtraError, require_extra
from fpguard.base.files import own_folder, write_jsonl
from fpguard.base.printable import printable


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    file = tmp_path / "rows.jsonl"
    write_jsonl(file, [{"text": "old \ud800"}])
    with pytest.raises(ZeroDivisionError):
        write_jsonl(file, ({"n": 1 / n} for n in (1, 0)))
    assert json.loads(file.read_bytes()) == {"text": "old \ud800"}
    assert list(tmp_path.iterdir()) == [file]


def test_a_folder_serves_one_kind_of_output(tmp_path):
    with own_folder(tmp_path, "run") as folder:
        (folder / "summary.json").touch()
    with pytest.raises(InputError, match="not a bundle folder"), own_folder(tmp_path, "bundle"):
        pass


def test_a_second_process_cannot_take_a_folder_in_use(tmp_path):
    script = f"from fpguard.base.files import own_folder\nwith own_folder({str(tmp_path)!r}, 'run'): pass"
    with own_folder(tmp_path, "run"):
        second = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Another fpguard job" in second.stderr


def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[train\]'"):
        require_extra("train", "no_such_package")


def test_control_codes_are_spelled_out():
    assert printable("a\x1b[31m\u202e\n[/b] é") == "a\\x1b[31m\\u202e\n[/b] é"


def test_the_drafts_of_a_killed_job_are_removed(tmp_path):
    with own_folder(tmp_path, "split"):
        for name in (".a.jsonl.0123abcd.tmp", ".fpguard/.parts.0123abcd.tmp"):
            (tmp_path / name).touch()
    with own_folder(tmp_path, "split"):
        assert not list(tmp_path.rglob("*.tmp"))


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="device or a pipe"):
        write_jsonl(tmp_path / "pipe", [])
    assert (tmp_path / "pipe").is_fifo()


def test_a_folder_that_was_killed_while_being_removed_can_be_used_again(tmp_path):
    (tmp_path / ".fpguard").mkdir()
    (tmp_path / ".fpguard" / "lock").touch()
    with own_folder(tmp_path, "run") as folder:
        assert (folder / ".fpguard" / "run").exists()
