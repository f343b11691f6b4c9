"""Whether texts may have been cut short. One that was cut at a sentence's end shows no sign of its own."""

import math

import numpy as np

from fpguard.audit.intervals import Floats
from fpguard.audit.provenance.explanation import Case
from fpguard.audit.provenance.reference import Reference, Sample
from fpguard.audit.provenance.reformatting import has_preambles
from fpguard.audit.provenance.statistics import shorter_by
from fpguard.audit.provenance.style import MEASURES

# In standard deviations. A preamble makes up more of a shorter text, so there even a small cut matters.
_SHORT, _SHORT_WITH_PREAMBLE = 1.4, 0.2
_LEAST_SPREAD = 0.1  # of the logarithm of an author's numbers of sentences
_CLEAR = 3.0  # standard errors
_SENTENCES, _FIRST_SENTENCE = map(MEASURES.index, ("length of sentences", "length of the first sentence"))


def shortfall_of(reference: Reference, own: Sample, batch: Sample, reformatted: bool) -> float:
    """By how many standard deviations the batch has fewer words or sentences, or 0 if too few to matter."""
    if reformatted:  # its sentences may have run together, and a limit shows most among the longest texts
        shortfall = shorter_by(batch.words, own.words, quantile=0.9)
    else:
        usual = _log_sentences(own)
        fewer = float(usual.mean() - _log_sentences(batch).mean()) / max(float(usual.std()), _LEAST_SPREAD)
        shortfall = max(fewer, shorter_by(batch.words, own.words))
    matters = _SHORT_WITH_PREAMBLE if has_preambles(reference, own) else _SHORT
    return shortfall if shortfall > matters else 0.0


def cut_could_explain(case: Case) -> bool:
    """A cut leaves the openings alone: they are like the claimed author's, and unlike a rival's who fits."""
    batch = case.sample.measures[case.tested, _FIRST_SENTENCE]

    def opens_like(author: int) -> bool:
        usual = case.reference.texts_of(author, case.domain).measures[:, _FIRST_SENTENCE]
        error = usual.std() * math.sqrt(1 / len(usual) + 1 / len(batch))
        return bool(abs(batch.mean() - usual.mean()) <= max(_CLEAR * error, usual.std() / 2))

    return opens_like(case.claim) and (case.likeliest is None or not opens_like(case.likeliest))


def _log_sentences(texts: Sample) -> Floats:
    return np.log(texts.words) - texts.measures[:, _SENTENCES]
