"""False accusations over fresh splits of each corpus, under shifts and with poor references.

python benchmarks/verify_shifts.py DATA [--splits 4] [--corpora news wiki highlights essays]

It reads only `attacker` and `defender`. Each split deals their documents anew to a reference and to batches.
"""

import argparse
import random
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from verify_batches import by, header, judged, load, row, third, without_documents

from fpguard.audit.provenance.building import build_reference
from fpguard.audit.provenance.judging import Verifier
from fpguard.corpus.records import authors_of
from fpguard.corpus.split import split_texts

CORPORA = ("news", "wiki", "highlights", "essays")
SPORT = ("League", "match", "season", "goal", "club", "Cup")


def load_corpus(data, name):
    return load(data / name, *(["defender"] if name == "essays" else ["attacker", "defender"]))


def verifiers(texts):
    reference = build_reference(texts)
    return {author: Verifier(reference, author) for author in authors_of(texts)}


def small_and_unshared(texts):
    """About 30 texts an author, with no document in common."""
    authors = authors_of(texts)
    own = [t for t in texts if authors[zlib.crc32(t.doc_id.encode()) % len(authors)] == t.author]
    return [text for author in authors for text in by(own, author)[:30]]


def text_only(texts):
    return [replace(text, doc_id=f"row~{number}", document=None) for number, text in enumerate(texts)]


def twins(texts, seed):
    """A reference with the author "twin", and a second text by it on each document.

    The data has one text for each author and document. So "twin" is two authors, and a coin says which of
    their texts goes to the reference.
    """
    first, second, *_ = authors_of(texts)
    known, again = [], []
    for text in texts:
        if text.author not in (first, second):
            known.append(text)
        else:
            heads = random.Random(f"{seed}/{text.doc_id}").random() < 0.5
            (known if heads == (text.author == first) else again).append(replace(text, author="twin"))
    return known, again


def one_split(corpus, seed, elsewhere, batches):
    known, new = split_texts(corpus, {"known": 1, "new": 1}, seed).values()
    usual, small = (
        verifiers(without_documents(known)),
        verifiers(small_and_unshared(without_documents(known))),
    )
    authors = list(usual)

    def genuine(claim):
        return [by(new, claim)]

    def thirds(claim):
        return [third(by(new, claim), which) for which in ("longest", "shortest")]

    def swapped(pools):
        return lambda claim: [pool for other in authors if other != claim for pool in pools(other)]

    def on_sport(claim):
        return [[text for text in by(new, claim) if any(word in text.text for word in SPORT)]]

    yield "genuine", judged(usual, genuine, 2 * batches, prepare=text_only)
    yield "genuine, 8 texts", judged(usual, genuine, batches, 8)
    yield "genuine, all of a half", judged(usual, genuine, 1, 1000)
    yield "genuine, a third by length", judged(usual, thirds, batches)
    yield "genuine, all of such a third", judged(usual, thirds, 2, 1000)
    yield "genuine, on sport", judged(usual, on_sport, 2)
    yield "genuine, another corpus", judged(usual, lambda c: [by(texts, c) for texts in elsewhere], batches)
    yield "genuine, small reference", judged(small, genuine, batches)
    yield "genuine, small reference, a third", judged(small, thirds, batches)
    yield "another author", judged(usual, swapped(genuine), len(authors) - 1)
    yield "another author, a third by length", judged(usual, swapped(thirds), 2 * len(authors) - 2)
    yield "paired, another author", judged(usual, swapped(lambda other: [by(known, other)]), len(authors) - 1)
    with_twin, again = twins(without_documents(known), seed)
    twin = {"twin": Verifier(build_reference(with_twin), "twin")}
    yield "paired, genuine", judged(twin, lambda claim: [again], 8 * batches)
    if corpus[0].document:
        yield "genuine, a third, with documents", judged(verifiers(known), thirds, batches, prepare=list)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=4)
    parser.add_argument("--batches", type=int, default=6, help="for each claim, split and row")
    parser.add_argument("--corpora", nargs="+", default=CORPORA, choices=CORPORA)
    args = parser.parse_args()
    corpora = {name: load_corpus(args.data, name) for name in CORPORA}
    header("Paired")
    for name in args.corpora:
        results = defaultdict(list)
        elsewhere = [texts for other, texts in corpora.items() if other != name]
        for seed in range(args.splits):
            for kind, found in one_split(corpora[name], seed, elsewhere, args.batches):
                results[kind] += found
        for kind, found in results.items():
            if found:
                row(f"{name}: {kind}", found, f"{sum(b.test == 'paired' for _, b in found) / len(found):.0%}")


if __name__ == "__main__":
    main()
