"""Signs that a tool changed the texts on their way, and a view of them that such a change hardly moves.

Lower case, lost line breaks or a lost ending set a batch as far from its author as another author does.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fpguard.audit.provenance.reference import Reference, Sample
from fpguard.audit.provenance.witness import Witness, folds_of
from fpguard.corpus.records import Text

_FEW, _MANY = 0.05, 0.3  # shares of a batch
_STRAYS = 3  # texts, which may have any look by chance
_RARE = 0.02  # of the reference. A look that authors do have is a sign only in many texts
_AT_THE_LIMIT = 0.95  # of the longest text
_CLEAR = 3.0  # standard errors
_PREAMBLE_WORDS = frozenset(
    {"sure", "here", "below", "following", "concise", "brief", "summary", "provided", "passage", "text"}
    | {"based", "solely", "covering", "core", "key", "main", "pieces", "points", "information", "described"}
    | {"is", "a", "of", "the"}
)
_LIST_MARKS = [(gap, mark) for gap in ("\n", "\n\n") for mark in ("-", "+", "<number>")]


def signs_of_reformatting(
    reference: Reference, own: Sample, batch: Sample, texts: Sequence[Text]
) -> list[str]:
    """Each look that the batch has far more often than the author's `own` texts, or that it alone lacks."""
    known, usual, seen = (_looks(reference, sample) for sample in (reference.sample, own, batch))
    few, signs = np.clip(_STRAYS / len(batch), _FEW, _MANY), []
    for look, has_it in seen.items():
        share = usual[look].mean()
        error = math.sqrt(share * (1 - share) * (1 / len(own) + 1 / len(batch)))
        if has_it.mean() - share > max(few if known[look].mean() < _RARE else _MANY, _CLEAR * error):
            signs.append(f"{has_it.sum()} of the texts have {look}")
        elif known[look].all() and 1 - has_it.mean() > _MANY:
            signs.append(f"the reference's texts have {look}")
    sizes = np.array([(len(text.text), len(text.text.split())) for text in texts]).T
    for unit, lengths in zip(("characters", "words"), sizes, strict=True):
        if (cut := (lengths >= _AT_THE_LIMIT * lengths.max()).sum()) > max(_MANY * len(texts), _STRAYS):
            return [*signs, f"{cut} of the texts end at about {lengths.max()} {unit}"]
    return signs


def has_preambles(reference: Reference, texts: Sample) -> bool:
    return bool(1 - _looks(reference, texts)["no preamble"].mean() > _RARE)


def _looks(reference: Reference, texts: Sample) -> dict[str, NDArray[np.bool_]]:
    """Which texts have each look. It is told from counts, which are all that a reference keeps."""

    def uses(*habits: str | tuple[str, str]) -> NDArray[np.int64]:
        return np.asarray(texts.counts[:, reference.columns(habits)].sum(axis=1, dtype=np.int64))

    capitals = uses("<Name>", *filter(str.istitle, reference.vocabulary.function_words))
    return {
        "no capital letters": capitals == 0,
        "a capital in every word": capitals > 0.9 * texts.words,
        "no punctuation": uses(*".,;:!?'\"-()。、，") == 0,
        "HTML or escaped characters": uses("<", "\\") + uses("&") * uses(";") > 0,
        "wrongly decoded characters": uses("€") * uses("<symbol>", '"') > 0,  # as in â€™
        "no single line breaks": uses("\n") == 0,
        "no blank lines": uses("\n\n") == 0,
        "a line for each sentence": uses("\n") >= np.maximum(2, 0.6 * uses(*".!?")),
        "no Markdown emphasis or headings": uses(*"*#`") == 0,
        "no list marks": uses("•", *_LIST_MARKS) == 0,
        "no preamble": uses((":", "\n"), (":", "\n\n")) == 0,
        "no dashes": uses(*"–—") == 0,
    }


class WordsAlone:
    """`reference` with nothing but how often each word is used, whatever its case."""

    def __init__(self, reference: Reference) -> None:
        known, words = reference.sample, _steady_words(reference)
        cells = reference.columns(words), reference.columns(map(str.lower, words))
        size = len(reference.habit_ngrams)
        self._folding = sparse.csr_array((np.ones(len(words), np.float32), cells), (size, size))
        self._whole = reference
        self._stretch = known.words.sum() / max((known.counts @ self._folding).sum(), 1)
        bare = self._bare(known)
        self._witness = Witness.fit(
            _sparse(bare), bare.measures, np.log(bare.words), reference.author, folds_of(bare.group)
        )
        self.reference = replace(reference, sample=self._scored(bare))

    def read(self, texts: Sequence[Text], measured: Sample) -> Sample:
        """`measured` are the same texts, as the whole reference read them."""
        lowered, _ = self._whole.read([replace(text, text=text.text.lower()) for text in texts])
        return self._scored(self._bare(replace(measured, counts=lowered.counts)))

    def _bare(self, texts: Sample) -> Sample:
        """Even a text's length is told from those words, since marks and tags change the count of others."""
        counts = (texts.counts @ self._folding).astype(np.uint16)
        words = np.maximum(self._stretch * counts.sum(axis=1), 1.0)
        return replace(texts, counts=counts, words=words, measures=np.zeros_like(texts.measures))

    def _scored(self, texts: Sample) -> Sample:
        scores = self._witness.scores(_sparse(texts), texts.measures, folds_of(texts.group))
        return replace(texts, scores=scores)


def _steady_words(reference: Reference) -> list[str]:
    """The words whose counts outlast reformatting."""
    vocabulary, known = reference.vocabulary, reference.sample
    # The shortest common words are pieces that punctuation cut off, such as the "s" of "it's".
    common = [word for word in vocabulary.common_words if word == word.lower() and len(word.encode()) > 2]
    words = [*vocabulary.function_words, *common]
    # Only those that the reference has, which are hardly any if it is all in capitals.
    used = {word.lower() for word in compress(words, known.counts[:, reference.columns(words)].sum(axis=0))}
    used.discard("us")  # which "US" becomes
    if has_preambles(reference, known):
        used -= _PREAMBLE_WORDS
    return [word for word in words if word.lower() in used]


def _sparse(texts: Sample) -> sparse.csr_array:
    return sparse.csr_array(texts.counts, dtype=np.float32)
