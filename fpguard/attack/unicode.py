"""An attack that changes nothing a reader can see.

It hides every word that does not speak for the target behind look-alike letters and a zero-width space. An
attributor that reads raw characters then recognises only the evidence for the target.
"""

import re
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from fpguard.attack.rewriter import Proposal, Request
from fpguard.base.errors import InputError
from fpguard.base.files import hash_value
from fpguard.corpus.records import Text
from fpguard.models.cleaning import LOOK_ALIKES, ZERO_WIDTH

_WORD = re.compile(r"[^\W\d_]+")
_DISGUISE = str.maketrans({latin: fakes[0] for latin, fakes in LOOK_ALIKES.items()})
_SHOWN_SHARE = 0.2  # of the corpus's vocabulary, for each target


class UnicodeRewriter:
    name = "unicode"
    targeted = True

    def __init__(self, corpus: Sequence[Text]) -> None:
        self._shown = _telling_words(corpus)
        self.identity = hash_value([self.name, {name: sorted(words) for name, words in self._shown.items()}])

    def rewrite(self, requests: Sequence[Request]) -> list[Proposal]:
        return [Proposal(_hide(request.text, self._shown[str(request.target)])) for request in requests]


def _telling_words(corpus: Sequence[Text]) -> dict[str, frozenset[str]]:
    """For each author, the words that most raise its odds in a bag-of-words model."""
    texts = [text.text for text in corpus]
    if not any(map(_WORD.search, texts)):
        raise InputError("The attacker's corpus holds no words. Check which column has the texts.")
    counter = CountVectorizer(analyzer=_WORD.findall, binary=True)
    model = LogisticRegression(alpha=10, max_iter=500)
    model.fit(counter.fit_transform(texts), [text.author for text in corpus])
    # With two authors, the one row of weights is for the second.
    weights = np.vstack([-model.coef_, model.coef_]) if len(model.classes_) == 2 else model.coef_
    words = counter.get_feature_names_out()
    return {
        str(author): frozenset(words[row >= np.quantile(row, 1 - _SHOWN_SHARE)])
        for author, row in zip(model.classes_, weights, strict=True)
    }


def _hide(text: str, shown: frozenset[str]) -> str:
    def disguised(match: re.Match[str]) -> str:
        word = match.group()
        if word in shown:
            return word
        # Both tricks at once, so that an attributor which undoes only one of them is still found out.
        return f"{word[:-1]}{ZERO_WIDTH[0]}{word[-1]}".translate(_DISGUISE)

    return _WORD.sub(disguised, text)
