"""Accuracy and calibration of `stylo` and `tfidf`, and their speed beside scikit-learn.

Usage: python benchmarks/linear.py DATA
"""

import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fpguard
from fpguard.models.linear.tokens import SHAPES

TOKEN = r"[^\W\d_]+|\d+|\n+|\S"
tokens = re.compile(TOKEN).findall


@cache
def shape(word):
    if word[0].isdecimal():
        return "9" * min(len(word), 4)
    if not word[0].isalpha():
        return word[0] if word[0] in SHAPES else "symbol"
    if word[0].isupper():
        return "CAPS" if len(word) > 1 and word[-1].isupper() else "Name"
    return word[-2:] if word[-2:] in SHAPES else "words" if word[-1] == "s" else "word"


def statistics(texts):
    rows = []
    for words in map(tokens, texts):
        shapes, count = list(map(shape, words)), len(words) + 2
        ends = [i for i, (a, b) in enumerate(pairwise(shapes)) if a == "\n" or (a == "." and b == "Name")]
        lengths, rates = np.diff([-2, *ends, count - 2]), Counter(shapes)
        sizes = np.log([count, len(lengths), lengths.mean(), lengths.max()])
        spread = lengths.std() / lengths.mean(), sum(map(len, words)) / count, len(set(words)) / count
        rows.append([*sizes, *spread, *((rates[name] / count) ** 0.5 for name in SHAPES)])
    return np.array(rows)


def peer(arch, corpus):
    """The same features, written as a scikit-learn user would."""
    if arch == "tfidf":
        features = TfidfVectorizer(
            token_pattern=TOKEN, lowercase=False, ngram_range=(1, 2), min_df=2, sublinear_tf=True
        )
        return make_pipeline(features, LogisticRegression(alpha=0.1, max_iter=500))
    documents = defaultdict(set)
    for text in corpus:
        for word in tokens(text.text):
            documents[word].add(text.doc_id)
    known = {word for word, ids in documents.items() if len(ids) >= 3}
    frequent = {word for word, ids in documents.items() if len(ids) >= 0.15 * len(documents["."])}

    def ngrams(text):
        words = tokens(text)
        s = ["<s>", *map(shape, words), "</s>"]
        w, f = (["<s>", *(x if x in kept else shape(x) for x in words), "</s>"] for kept in (known, frequent))
        pairs = (("ww", w, w), ("ws", w, s), ("sw", s, w))
        mixed = [
            f"{name} {a} {b}" for name, left, right in pairs for a, b in zip(left, right[1:], strict=False)
        ]
        return [*w, *mixed, *map(" ".join, zip(f, f[1:], f[2:], strict=False))]

    scaled = make_pipeline(
        FunctionTransformer(statistics), StandardScaler(), FunctionTransformer(lambda x: x * 0.06)
    )
    features = make_union(TfidfVectorizer(analyzer=ngrams, min_df=2, sublinear_tf=True), scaled)
    return make_pipeline(features, LogisticRegression(alpha=0.1, max_iter=500))


def rate(score, texts):
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        score(texts)
        seconds.append(time.perf_counter() - start)
    return len(texts) / min(seconds)


def main(data):
    for name in ("news", "highlights", "essays"):
        corpus, test = (fpguard.read_texts(data / name / f"{part}.jsonl") for part in ("defender", "test"))
        texts, truth = [text.text for text in test], np.array([text.author for text in test])
        for arch in ("stylo", "tfidf"):
            with tempfile.TemporaryDirectory() as folder:
                bundle = fpguard.train_attributor(corpus, folder, arch)
            scores = bundle.score(texts)
            pipeline = peer(arch, corpus).fit(
                [text.text for text in corpus], [text.author for text in corpus]
            )
            ours, theirs = (rate(score, texts * 10) for score in (bundle.score, pipeline.predict_proba))
            print(
                f"{name:10} {arch}: accuracy {np.mean(np.array(scores.named()) == truth):.1%} "
                f"(scikit-learn {pipeline.score(texts, truth):.1%}), "
                f"mean confidence {scores.probabilities.max(axis=1).mean():.1%}, "
                f"logits within {bundle.manifest.details['parity']['max_logit_difference']:.0e}, "
                f"{ours:,.0f} texts/s against {theirs:,.0f} ({ours / theirs:.1f}×)"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
