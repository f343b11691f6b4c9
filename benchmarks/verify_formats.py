"""Batches that a tool reformatted on their way: genuine ones must not be accused, nor swapped ones pass.

python benchmarks/verify_formats.py DATA [--seed 0] [--texts 25] [--corpora news highlights essays markdown]

It reads only `attacker` and `defender`, and deals their documents anew to a reference and to batches.
"""

import argparse
import html
import re
import textwrap
import unicodedata
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from verify_batches import VERDICTS, by, judged, without_documents
from verify_shifts import load_corpus, verifiers

from fpguard.audit.reliance import first_words
from fpguard.corpus.split import split_texts
from fpguard.corpus.surface import normalise_typography, strip_markdown, strip_preamble
from fpguard.models.sentences import split_sentences

# "markdown" is news by four models, of which three use paragraphs, emphasis or dashes.
CORPORA = ("news", "highlights", "essays", "markdown")
MARKDOWN = ("llama-3.3-70b-instruct", "mistral-medium", "gemma-3-4b-it", "gpt-4o-mini")


def changes(usual):
    """`usual` is the median length of the corpus's texts, in characters. A word has about 6."""
    return {
        "none": str,
        "lower case": str.lower,
        "a tenth in lower case": lambda text: text if len(text) % 10 else text.lower(),
        "upper case": str.upper,
        "title case": str.title,
        "no punctuation": lambda text: re.sub(r"[^\w\s]", "", text),
        "ASCII only": lambda text: unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode(),
        "plain typography": lambda text: "\n".join(map(normalise_typography, text.split("\n"))),
        "one line": lambda text: " ".join(text.split()),
        "no blank lines": lambda text: re.sub(r"\n\s*", "\n", text),
        "a line a sentence": lambda text: "\n".join(split_sentences(text)),
        "wrapped": lambda text: "\n".join(textwrap.fill(line, 72) for line in text.split("\n")),
        "no Markdown": strip_markdown,
        "no preamble": strip_preamble,
        "all cleaned": lambda text: normalise_typography(strip_markdown(strip_preamble(text))),
        "escaped line breaks": lambda text: text.replace("\n", "\\n"),
        "HTML": lambda text: "".join(f"<p>{html.escape(line)}</p>" for line in text.split("\n") if line),
        "blank lines added": lambda text: text.replace("\n", "\n\n"),
        "in quotes": lambda text: '"{}"'.format(text.replace('"', '""')),
        "wrong decoding": lambda text: text.encode().decode("cp1252", "replace"),
        "cut at 90% of the usual length": lambda text: text[: int(0.9 * usual)],
        "cut at 60%": lambda text: text[: int(0.6 * usual)],
        "cut at 60%, with dots": lambda text: textwrap.shorten(text, int(0.6 * usual), placeholder="..."),
        "cut at about 90%, by words": lambda text: first_words(usual // 7, text),
        "first half of the sentences": partial(first_sentences, 0.5),
        "first three quarters": partial(first_sentences, 0.75),
    }


def first_sentences(share, text):
    sentences = split_sentences(text)
    last = sentences[max(round(share * len(sentences) + 0.01) - 1, 0)]
    return text[: text.index(last) + len(last)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batches", type=int, default=3, help="for each claim and cell")
    parser.add_argument("--texts", type=int, default=25, help="in a batch")
    parser.add_argument("--corpora", nargs="+", default=CORPORA, choices=CORPORA)
    args = parser.parse_args()
    for name in args.corpora:
        corpus = load_corpus(args.data, "news/others" if name == "markdown" else name)
        corpus = [text for text in corpus if name != "markdown" or text.author in MARKDOWN]
        known, new = split_texts(without_documents(corpus), {"known": 1, "new": 1}, args.seed).values()
        judges = verifiers(known)
        print(f"\n| {name}: {' / '.join(VERDICTS)} | Genuine | Another author |\n|---|---|---|")
        for title, change in changes(sorted(len(text.text) for text in new)[len(new) // 2]).items():
            pools = {a: [replace(text, text=change(text.text)) for text in by(new, a)] for a in judges}
            cells = []
            for genuine in (True, False):
                chosen = {claim: [pools[a] for a in pools if (a == claim) == genuine] for claim in judges}
                found = judged(judges, chosen.get, args.batches, args.texts)
                counts = Counter(batch.verdict for _, batch in found)
                cells.append(" / ".join(str(counts[verdict]) for verdict in VERDICTS))
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
