"""Every command gives the same result for files as people save them as for clean ones."""

import csv
import json
import socket
from pathlib import Path

import pytest

from fpguard.defend.train import train_attributor
from tests.chat_server import chat_server, completion
from tests.synthetic import make_corpus

LONG = "It rained on the café’s roof all day. " * 3500  # over the csv module's limit for a cell


def texts(documents, seed):
    return [
        {"doc_id": seed * 100 + number // 3, "author": text.author, "text": text.text.replace(". O", ".\nO")}
        for number, text in enumerate(make_corpus(documents, seed))
    ]


def rewrites(rows):
    """With no ids, so that each must find its text by the original."""
    return [
        {"source": row["author"], "target": "beta", "original": row["text"], "text": f"So… {row['text']}"}
        for row in rows
        if row["author"] != "beta"
    ]


TABLES = {"defender": texts(12, 1), "attacker": texts(10, 2), "test": texts(4, 3)}
TABLES["rewrites"], TABLES["forged"] = rewrites(TABLES["test"]), rewrites(TABLES["defender"])
TABLES["documents"] = [{"doc_id": 300 + n, "document": f"Café {n}.\n" + LONG * (n == 0)} for n in range(4)]

COMMANDS = {
    "check": "corpus check {test} --json",
    "split": "corpus split {test} --documents {documents} --out out",
    "collect": "corpus collect {documents} --model m --base-url {url} --out out.jsonl",
    "train": "defend train {defender} --out out",
    "suite": "defend suite {defender} --arch tfidf --out out",
    "harden": "defend harden {defender} --rewrites {forged} --rounds 1 --method unicode --out out",
    "counterfactual": "defend counterfactual {defender} --texts {test} --corpus {attacker} --extra GAMMA "
    "--arch tfidf --out out",
    "predict": "predict ../model {test}",
    "attack": "attack run {test} --corpus {attacker} --method unicode --out out.jsonl",
    "audit": "audit ../model --texts {test} --rewrites {rewrites} --documents {documents} --out out",
    "verify": "verify ../model {attacker} --claim ALPHA --by author --reference {defender}",
}


def clean(path, rows):
    path.with_suffix(".jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path.with_suffix(".jsonl")


def untidy(path, rows, encoding, delimiter):
    def cell(name, value, number):
        if name == "doc_id":
            return float(value)
        if name in ("author", "source", "target"):
            return f"{value.upper()} " if number == 1 else value
        return value.replace("\n", "\r\n")

    with path.with_suffix(".csv").open("w", encoding=encoding, newline="") as file:
        table = csv.writer(file, delimiter=delimiter)
        table.writerows([["Our export"], [], [f" {name.replace('_', ' ').title()}" for name in rows[0]]])
        for number, row in enumerate(rows):
            table.writerows([[cell(*item, number) for item in row.items()], [""] * len(row)])
    return path.with_suffix(".csv")


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    forms = [("cp1252", ";"), ("utf-16", "\t"), ("utf-8-sig", ",")] * 2
    files = (
        {name: clean(folder / name, rows) for name, rows in TABLES.items()},
        {name: untidy(folder / name, TABLES[name], *form) for name, form in zip(TABLES, forms, strict=True)},
    )
    train_attributor(files[0]["defender"], folder / "model")
    with chat_server(lambda body: completion(f"Of {body['messages'][0]['content'][:30]}")) as server:
        yield folder, files, server.url


@pytest.mark.parametrize("name", COMMANDS)
def test_untidy_files_change_no_result_and_stay_on_the_machine(cli, desk, monkeypatch, name):
    folder, forms, url = desk
    results = []
    if "{url}" not in COMMANDS[name]:
        for way in ("connect", "connect_ex"):
            monkeypatch.setattr(socket.socket, way, lambda *_: pytest.fail("It opened a connection."))
    for number, files in enumerate(forms):
        (folder / f"{name}-{number}").mkdir()
        monkeypatch.chdir(folder / f"{name}-{number}")
        outcome = cli(*(word.format(url=url, **files) for word in COMMANDS[name].split()))
        assert outcome.code in ((0, 1, 3) if name == "verify" else (0,)), outcome.err
        written = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
        results.append((outcome.code, outcome.out, written))
    assert results[0] == results[1]


def test_verify_reads_the_named_column_of_a_reference_that_has_it(cli, desk, tmp_path):
    folder, (files, _), _ = desk

    def export(name):
        """`content` would be taken for the text."""
        rows = [
            {"id": r["doc_id"], "model": r["author"], "content": "?", "reply": r["text"]}
            for r in TABLES[name]
        ]
        return clean(tmp_path / name, rows)

    def verdict(texts, reference, *options):
        outcome = cli(
            "verify", folder / "model", texts, "--claim", "beta", "--reference", reference, *options
        )
        return outcome.code, outcome.out

    expected = verdict(files["attacker"], files["defender"])
    for reference in (export("defender"), files["defender"]):
        assert verdict(export("attacker"), reference, "--text-column", "reply") == expected
