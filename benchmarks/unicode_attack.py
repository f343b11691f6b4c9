"""Who the `unicode` attack fools: models of raw characters, and fpguard's own bundles.

Usage: python benchmarks/unicode_attack.py DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fpguard.attack.methods import AttackSettings
from fpguard.corpus.quality import usable
from fpguard.corpus.reading import read_texts
from fpguard.defend.train import train_attributor
from fpguard.models.loading import load_attributor
from fpguard.workflows.attack import run_attack

RAW_FEATURES = {
    "raw word 1-2-grams": {"ngram_range": (1, 2), "min_df": 2},
    "raw character 1-4-grams": {"ngram_range": (1, 4), "min_df": 5, "analyzer": "char", "lowercase": False},
}


def main(data: Path, scratch: Path) -> None:
    defender, test = (usable(read_texts(data / f"news/{part}.jsonl"))[0] for part in ("defender", "test"))
    victims = {
        f"{arch} bundle": train_attributor(defender, scratch / arch, arch) for arch in ("stylo", "tfidf")
    }
    for name, options in RAW_FEATURES.items():
        model = make_pipeline(
            TfidfVectorizer(sublinear_tf=True, **options), LogisticRegression(alpha=0.1, max_iter=500)
        )
        model.fit([text.text for text in defender], [text.author for text in defender])
        victims[name] = load_attributor(model)

    settings = AttackSettings(method=("unicode",))
    rows = run_attack(test, data / "news/attacker.jsonl", scratch / "rewrites.jsonl", settings)
    targets = np.array([row.target for row in rows])
    print(f"{len(rows)} rewrites\n\n| Attributor | ASR, no rewrite | ASR, `unicode` |\n|---|---|---|")
    for name, victim in victims.items():
        before = victim.score([row.original for row in rows]).named()
        after = victim.score([row.text for row in rows]).named()
        print(f"| {name} | {np.mean(targets == before):.1%} | {np.mean(targets == after):.1%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
