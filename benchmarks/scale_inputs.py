"""The corpora of scale.py, all made from news."""

import zlib
from dataclasses import replace

from corpus import on_new_subjects

from fpguard import read_texts, write_texts

PARTS = ("attacker", "defender", "test")


def tenth(texts, which):
    documents = set(sorted({text.doc_id for text in texts})[which::10])
    return [text for text in texts if text.doc_id in documents]


def joined(texts):
    """Each author's texts, twenty at a time."""
    by_author = [[t for t in texts if t.author == author] for author in sorted({t.author for t in texts})]
    return [
        replace(own[start], doc_id=f"{texts[0].doc_id}+{start}", text="\n\n".join(t.text for t in run))
        for own in by_author
        for start in range(0, len(own), 20)
        if (run := own[start : start + 20])
    ]


def with_two_more_authors(texts):
    """The data has 18 authors, so half the texts of two of them go under new names."""
    halved = sorted({text.author for text in texts})[-2:]
    return [
        replace(text, author=f"{text.author}-2")
        if text.author in halved and zlib.crc32(text.doc_id.encode()) % 2
        else text
        for text in texts
    ]


def corpus_part(news, part, kind):
    if kind == "authors":
        return with_two_more_authors(
            read_texts([news / f / f"{part}.jsonl" for f in (".", "fifth", "others")])
        )
    texts = read_texts(news / f"{part}.jsonl")
    if kind in ("small", "warm-up"):
        return tenth(texts, int(kind == "warm-up"))
    if kind == "long":
        return joined(texts)
    return texts if kind == "1x" else on_new_subjects(texts, int(kind.removesuffix("x")))


def prepare(news, kind, folder):
    for part in PARTS:
        write_texts(folder / f"{part}.jsonl", corpus_part(news, part, kind))
