"""How often the `edits` attack fools evaluators that it has never queried.

    python benchmarks/edits_asr.py DATA/news [--dev] [--bundles] [--no-frames]

The attack learns from attacker.jsonl and rewrites test.jsonl. The evaluators are three scikit-learn models
that share no code with the attack, and learn from defender.jsonl. A folder with no attacker.jsonl has its
defender.jsonl cut in two.
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fpguard.attack.edits import EditRewriter
from fpguard.attack.edits.operators import frames
from fpguard.attack.rewriter import Request
from fpguard.audit.intervals import estimate
from fpguard.corpus.quality import usable
from fpguard.corpus.reading import read_texts
from fpguard.corpus.records import authors_of
from fpguard.corpus.split import split_texts
from fpguard.models.linear.training import fit_linear

TOKEN = re.compile(r"\w+|[^\w\s]|\n")


def read(path):
    return usable(read_texts(path))[0]


def requests_for(texts):
    authors = authors_of(texts)
    return [Request(t.text, t.author, target) for t in texts for target in authors if target != t.author]


class Masker:
    """Tokens, with all but the commonest words cut down to their shape or suffix."""

    def __init__(self, texts):
        counts = Counter(token.lower() for text in texts for token in TOKEN.findall(text))
        self.common = {token for token, _ in counts.most_common(300)}

    def __call__(self, text):
        return [self.mask(token) for token in TOKEN.findall(text)]

    def mask(self, token):
        if token.lower() in self.common or not token[0].isalnum():
            return token
        return "NUM" if token[0].isdigit() else "CAP" if token[0].isupper() else f"-{token[-2:]}"


def rates(texts):
    rows = []
    for text in texts:
        words = text.split()
        lengths = [len(sentence.split()) for sentence in re.split(r"(?<=[.!?])\s+", text)]
        shape = [
            np.log1p(len(words)),
            len(lengths),
            np.mean(lengths),
            np.std(lengths),
            len(text) / len(words),
        ]
        rows.append(shape + [text.count(mark) / len(words) for mark in ",;:()\"'’—-%\n"])
    return np.array(rows)


def shrink(features):
    return 0.1 * features


def scikit_evaluators(defender):
    texts, authors = [text.text for text in defender], [text.author for text in defender]
    shared = {"sublinear_tf": True, "min_df": 2}
    masked = TfidfVectorizer(
        tokenizer=Masker(texts), token_pattern=None, lowercase=False, ngram_range=(1, 3), **shared
    )
    features = {
        "word TF-IDF": TfidfVectorizer(ngram_range=(1, 2), **shared),
        "char TF-IDF": TfidfVectorizer(analyzer="char", ngram_range=(1, 4), lowercase=False, **shared),
        "stylometric": make_union(
            masked, make_pipeline(FunctionTransformer(rates), StandardScaler(), FunctionTransformer(shrink))
        ),
    }
    return {
        name: make_pipeline(step, LogisticRegression(alpha=0.1, max_iter=1000)).fit(texts, authors)
        for name, step in features.items()
    }


def share(named, wanted):
    return float(np.mean([label == other for label, other in zip(named, wanted, strict=True)]))


def load(folder, dev):
    """The attacker's corpus, the defender's, and the texts to rewrite."""
    defender = read(folder / "defender.jsonl")
    if (folder / "attacker.jsonl").exists():
        corpus = read(folder / "attacker.jsonl")
    else:
        corpus, defender = split_texts(defender, {"attacker": 0.5, "defender": 0.5}).values()
    if dev:
        corpus, texts = split_texts(corpus, {"corpus": 0.75, "dev": 0.25}).values()
        return corpus, defender, texts
    return corpus, defender, read(folder / "test.jsonl")


def with_interval(hits, documents):
    rate = estimate(np.asarray(hits, float), np.ones(len(hits)), np.unique(documents, return_inverse=True)[1])
    return f"{rate.value:.1%} ({rate.low:.1%}–{rate.high:.1%})"


def white_box(rewriter, model, requests):
    sample = random.Random(0).sample(requests, min(200, len(requests)))
    targets = [request.target for request in sample]
    for name, attack in (("transfer", rewriter), ("white-box", rewriter.against(model, 200))):
        named = model.score([proposal.text for proposal in attack.rewrite(sample)]).named()
        print(f"  {name} on a sample of {len(sample)}: {share(named, targets):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--dev", action="store_true", help="rewrite a held-out quarter of the attacker's texts"
    )
    parser.add_argument("--bundles", action="store_true", help="also attack stylo and tfidf, white-box too")
    parser.add_argument("--no-frames", action="store_true", help='add nothing like "The passage states that"')
    args = parser.parse_args()

    corpus, defender, texts = load(args.folder, args.dev)
    requests = requests_for(texts)
    if args.no_frames:
        frames.Framing.__call__ = lambda self, passage: iter(())
    rewriter = EditRewriter(corpus)
    proposals = rewriter.rewrite(requests)
    rewrites = [proposal.text for proposal in proposals]
    targets = np.array([request.target for request in requests])
    documents = np.repeat([text.doc_id for text in texts], len(requests) // len(texts))
    edits = np.mean([len(proposal.details["operators"]) for proposal in proposals])
    print(f"{len(requests)} rewrites of {len(set(documents))} documents, {edits:.1f} edits each")

    def report(name, predict):
        accuracy = share(predict([text.text for text in texts]), [text.author for text in texts])
        unedited = share(predict([request.text for request in requests]), targets)
        hits = np.array(predict(rewrites)) == targets
        print(
            f"{name:12} clean {accuracy:.1%}  no rewrite {unedited:.1%}  ASR {with_interval(hits, documents)}"
        )
        return hits

    mean = np.mean(
        [report(name, model.predict) for name, model in scikit_evaluators(defender).items()], axis=0
    )
    print(f"Mean ASR {with_interval(mean, documents)}")
    print("By target:", ", ".join(f"{one} {mean[targets == one].mean():.1%}" for one in authors_of(texts)))
    for arch in ("stylo", "tfidf") if args.bundles else ():
        model = fit_linear(defender, arch)
        report(arch, lambda batch, model=model: model.score(batch).named())
        white_box(rewriter, model, requests)


if __name__ == "__main__":
    main()
