"""Seeded samples that bound costly work."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from fpguard.base.files import hash_value
from fpguard.corpus.records import Text, authors_of

_MOST_CHARACTERS = 2_000_000


def _by_document(texts: Mapping[int, Text], seed: int) -> list[list[int]]:
    rows = defaultdict(list)
    for row, text in texts.items():
        rows[text.doc_id].append(row)
    return [rows[doc_id] for doc_id in sorted(rows, key=lambda doc_id: hash_value([seed, doc_id]))]


def sample_texts(texts: Mapping[int, Text], size: int, seed: int) -> list[int]:
    """The rows of up to `size` texts, a document at a time, so that authors stay balanced."""
    return sorted([row for rows in _by_document(texts, seed) for row in rows][:size])


def bounded(texts: Sequence[Text], seed: int) -> list[Text]:
    """The texts in a fixed order. Of a large corpus, whole documents up to a limit for each author."""
    texts = sorted(set(texts), key=lambda text: (text.doc_id, text.author, text.text))
    authors, kept = authors_of(texts), []
    for author in authors:
        own = {row: text for row, text in enumerate(texts) if text.author == author}
        share = _MOST_CHARACTERS / len(authors) / sum(len(text.text) for text in own.values())
        kept += sample_texts(own, max(50, round(share * len(own))), seed)
    return [texts[row] for row in sorted(kept)]


def sample_examples(
    texts: Mapping[int, Text], targets: Collection[str], size: int, seed: int
) -> Sequence[tuple[int, str]]:
    """Up to `size` pairs of a row and a target, on as many documents as can be, and even over the paths."""
    waiting = [
        [(row, target) for row in rows for target in sorted(targets) if target != texts[row].author]
        for rows in _by_document(texts, seed)
    ]
    taken = Counter[tuple[str | None, str, str]]()

    def path(example: tuple[int, str]) -> tuple[str | None, str, str]:
        return texts[example[0]].domain, texts[example[0]].author, example[1]

    chosen: list[tuple[int, str]] = []
    while len(chosen) < size and (waiting := [examples for examples in waiting if examples]):
        for examples in waiting[: size - len(chosen)]:
            rarest = min(examples, key=lambda example: taken[path(example)])
            examples.remove(rarest)
            taken[path(rarest)] += 1
            chosen.append(rarest)
    return sorted(chosen)
