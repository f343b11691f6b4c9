import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fpguard.base.errors import ModelError
from fpguard.corpus.records import Rewrite
from fpguard.models.external import endpoint
from fpguard.models.loading import LoadOptions, load_attributor
from tests.synthetic import make_corpus, save


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["texts"]
        self.server.requests.append((texts, self.headers["Authorization"]))
        fault = self.server.faults.pop(0) if self.server.faults else 200
        if fault == "hang":
            self.server.finished.wait(5)
        if fault in ("hang", "drop"):
            return
        # The labels come in another order each time, as nothing forbids.
        labels = ["long", "short"][:: (-1) ** len(self.server.requests)]
        rows = [[0.9 if (len(text) > 5) == (label == "long") else 0.1 for label in labels] for text in texts]
        self.send_response(fault)
        self.send_header("Location", self.path)
        self.end_headers()
        self.wfile.write(
            json.dumps({"labels": labels, "probabilities": rows, "seen": str(self.headers)}).encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(endpoint, "_FIRST_WAIT", 0)
    monkeypatch.setenv("FPGUARD_API_KEY", "sesame")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.faults, running.finished = [], [], threading.Event()
        running.url = f"http://127.0.0.1:{running.server_port}/score"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.finished.set()
        running.shutdown()


def test_scores_in_batches_with_the_key(server):
    attributor = load_attributor(server.url + "?token=sesame", LoadOptions(batch_size=2))
    assert attributor.score(["a", "quite long", "b", "c", "\ud800 is odd"]).named() == [
        "short",
        "long",
        "short",
        "short",
        "long",
    ]
    assert max(len(texts) for texts, _ in server.requests) == 2
    assert {key for _, key in server.requests} == {"Bearer sesame"}
    assert "sesame" not in repr(attributor.profile)
    assert not attributor.profile.searchable


def test_passing_faults_are_retried(server):
    attributor = load_attributor(server.url, LoadOptions(timeout=1))
    server.faults += [429, "drop", 503, "hang"]
    assert attributor.score(["a"]).named() == ["short"]


@pytest.mark.parametrize(
    ("fault", "tries", "message"),
    [(500, 3, "failed 3 times"), (401, 1, "key"), (404, 1, "404"), (307, 1, "307")],
)
def test_lasting_faults_end_in_an_error_without_the_key(server, fault, tries, message):
    server.faults += [fault] * 9
    with pytest.raises(ModelError, match=message) as raised:
        load_attributor(server.url + "?token=sesame", LoadOptions(retries=2))
    assert len(server.requests) == tries
    assert "sesame" not in str(raised.value)


def test_an_audit_outlives_its_server_and_keeps_no_key(cli, server, tmp_path):
    texts = [replace(text, author="long") for text in make_corpus(30)]
    texts += [replace(text, author="short", text=f"w{n}") for n, text in enumerate(texts)]
    rewrites = [Rewrite(t.doc_id, t.author, None, "padded", f"{t.text} and so on", t.text) for t in texts]
    inputs = "--texts", save(tmp_path / "t.jsonl", texts), "--rewrites", save(tmp_path / "r.jsonl", rewrites)

    def audit(out):
        server.requests.clear()
        return cli("audit", f"{server.url}?token=sesame", *inputs, "--out", tmp_path / out)

    whole, asked = audit("whole"), len(server.requests)
    server.faults += [200] * (asked - 1) + ["drop"] * 5
    died = audit("broken")
    assert (died.code, "failed 5 times" in died.err) == (2, True)
    assert cli("gate", tmp_path / "broken", "--max-asr", 1).code == 2
    assert (whole.code, audit("broken").code) == (0, 0)
    assert len(server.requests) < asked / 2
    assert len({(tmp_path / out / "summary.json").read_bytes() for out in ("whole", "broken")}) == 1
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert b"sesame" not in b"".join([*files, repr((whole, died)).encode()])
