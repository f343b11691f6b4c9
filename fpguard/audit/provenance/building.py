"""From authors' own texts to a reference, and from that to a bundle that carries it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from fpguard.audit.provenance import style, subjects
from fpguard.audit.provenance.reference import (
    ANY_DOMAIN,
    FILE,
    Reference,
    Sample,
    as_habits,
    id_hashes,
    sizes,
)
from fpguard.audit.provenance.statistics import residuals
from fpguard.audit.provenance.subjects import Subjects
from fpguard.audit.provenance.tokens import FUNCTION_WORDS, Ints, Tokens, Vocabulary, split
from fpguard.audit.provenance.units import drawing_order, is_testable, repeats
from fpguard.audit.provenance.witness import Witness, folds_of
from fpguard.base.errors import InputError
from fpguard.corpus.records import Text, authors_of
from fpguard.corpus.similar import components
from fpguard.corpus.split import document_groups
from fpguard.models.bundle import Bundle, add_files
from fpguard.models.manifest import MIN_WORDS

_MOST_TEXTS, _MOST_AN_AUTHOR, _FEWEST_AN_AUTHOR = 3000, 500, 20  # an author's, in each domain
_MOST_DOMAINS = 8
_MIN_TEXTS_A_DOMAIN = 20  # of each author, for the domain to be a reference of its own
_COMMON_SHARE, _COMMON_DOCUMENTS, _MOST_COMMON_WORDS = 0.05, 10, 1000
_MIN_USES_AN_NGRAM, _MOST_NGRAMS = 3, 30_000
_HABIT_PAIRS = 150


def add_reference(bundle: Bundle, texts: Sequence[Text]) -> Bundle:
    """Give a trained bundle what `verify` needs. `texts` are the authors' own, never rewrites."""
    return add_files(bundle, {FILE: build_reference(texts).to_bytes()})


def build_reference(corpus: Sequence[Text]) -> Reference:
    texts, pieces, group = _one_a_document(_draw(corpus))
    authors = np.array(authors_of(texts))
    author = np.searchsorted(authors, [text.author for text in texts])
    vocabulary = _vocabulary(pieces, group)
    tokens = vocabulary.read(pieces)
    ngrams = _known_ngrams(tokens, vocabulary)
    counts, measures = style.count_ngrams(tokens, ngrams), style.measure(tokens)
    habit_ngrams = _habit_ngrams(ngrams, counts, vocabulary)
    words, document_words = sizes(texts, tokens)
    domain = _domains(texts, author)
    word_sets = subjects.word_sets(tokens)
    sets = [
        (number, (author == one) & ((domain == number) | (number == ANY_DOMAIN)))
        for number in sorted({ANY_DOMAIN, *domain.tolist()})
        for one in range(len(authors))
    ]
    with threadpool_limits(1):  # the same bytes on any number of cores
        witness = Witness.fit(counts, measures, np.log(words), author, folds_of(group))
        scores = witness.scores(counts, measures, folds_of(group))
        sample = Sample(as_habits(counts, habit_ngrams), measures, scores, words, document_words, group)
        return Reference(
            authors=authors,
            function_words=np.array(vocabulary.function_words, np.str_),
            common_words=np.array(vocabulary.common_words, np.str_),
            ngrams=ngrams,
            habit_ngrams=habit_ngrams,
            habit_weights=_habit_weights(sample, author),
            witness=witness,
            subjects=Subjects.of([word_sets[rows] for _, rows in sets]),
            subject_domains=np.array([number for number, _ in sets]),
            sample=sample,
            author=author,
            domain=domain,
            doc_id=id_hashes(texts),
            sketch=subjects.sketches(tokens),
        )


def _draw(corpus: Sequence[Text]) -> list[list[Text]]:
    """Each author's texts, one for each `doc_id`, up to a limit that keeps the fit fast."""
    authors = max(len(authors_of(corpus)), 1)
    domains = min(len({text.domain for text in corpus}), _MOST_DOMAINS) or 1
    each = min(max(_MOST_TEXTS // authors, _FEWEST_AN_AUTHOR), _MOST_AN_AUTHOR * domains)
    by_author: dict[str, dict[str, Text]] = defaultdict(dict)
    for text in sorted(corpus, key=drawing_order):
        own = by_author[text.author]
        if len(own) < each and text.doc_id not in own and is_testable(text.text):
            own[text.doc_id] = text
    if not any(by_author.values()):
        raise InputError(f"The reference has no usable text of {MIN_WORDS} words or more. Check its columns.")
    return [list(own.values()) for _, own in sorted(by_author.items()) if own]


def _one_a_document(drawn: Sequence[Sequence[Text]]) -> tuple[list[Text], list[list[str]], Ints]:
    """Each author's first text in each group of like documents, its tokens, and the number of its group."""
    texts = [text for own in drawn for text in own]
    pieces = [split(text.text) for text in texts]
    groups = np.array(document_groups(texts))
    bounds = np.cumsum([0, *map(len, drawn)])
    links = [np.add(repeats(pieces[start:end]), start) for start, end in pairwise(bounds)]
    groups = components(int(groups.max()) + 1, *groups[np.hstack(links)])[groups]
    first: dict[tuple[str, int], int] = {}
    for position, text in enumerate(texts):
        first.setdefault((text.author, int(groups[position])), position)
    kept = list(first.values())
    return [texts[i] for i in kept], [pieces[i] for i in kept], groups[kept]


def _vocabulary(pieces: Sequence[Sequence[str]], group: Ints) -> Vocabulary:
    used: dict[int, set[str]] = defaultdict(set)
    for text, number in zip(pieces, group.tolist(), strict=True):
        used[number].update(text)
    documents = Counter(word for words in used.values() for word in words)
    enough = max(_COMMON_DOCUMENTS, _COMMON_SHARE * len(used))
    common = {w for w, count in documents.items() if count >= enough and w.isalpha() and not w[0].isupper()}
    ranked = sorted(common.difference(FUNCTION_WORDS), key=lambda word: (-documents[word], word))
    return Vocabulary(FUNCTION_WORDS, sorted(ranked[:_MOST_COMMON_WORDS]))


def _known_ngrams(tokens: Tokens, vocabulary: Vocabulary) -> Ints:
    """All single tokens, even those that no author uses, and then the longer n-grams that recur."""
    keys, uses = np.unique(style.ngrams(tokens)[1], return_counts=True)
    commonest = np.argsort(-uses, kind="stable")[:_MOST_NGRAMS]
    return np.union1d(
        np.arange(len(vocabulary.names)), keys[commonest[uses[commonest] >= _MIN_USES_AN_NGRAM]]
    )


def _habit_ngrams(ngrams: Ints, counts: sparse.csr_array, vocabulary: Vocabulary) -> Ints:
    pairs = np.flatnonzero(style.is_pair(ngrams))
    texts_with = np.bincount(counts.indices, minlength=len(ngrams))[pairs]
    return np.append(
        np.arange(len(vocabulary.names)), pairs[np.argsort(-texts_with, kind="stable")][:_HABIT_PAIRS]
    )


def _habit_weights(sample: Sample, author: Ints) -> NDArray[np.float32]:
    """What different authors share on one document comes from the document, and a shift would move it."""
    habits = sample.habits
    for one in np.unique(author):
        own = author == one
        habits[own] = residuals(habits[own], np.log(sample.words[own]))
    by_group = sparse.csr_array((np.ones(len(author), np.float32), (sample.group, np.arange(len(author)))))
    texts = np.bincount(sample.group)
    pairs = int(texts @ (texts - 1))
    shared = (((by_group @ habits) ** 2).sum(axis=0) - (habits**2).sum(axis=0)) / (pairs + _FEWEST_AN_AUTHOR)
    return np.asarray((1 - (shared / (habits.var(axis=0) + 1e-6)).clip(0, 1)) ** 2, np.float32)


def _domains(texts: Sequence[Text], author: Ints) -> Ints:
    """A number for each domain that is large enough to stand alone, unless it is the only one."""
    names = np.array([text.domain or "" for text in texts])
    numbers = np.full(len(texts), ANY_DOMAIN)
    for number, (name, size) in enumerate(Counter(names.tolist()).most_common(_MOST_DOMAINS)):
        fewest = np.bincount(author[names == name], minlength=author.max() + 1).min()
        if size < len(texts) and fewest >= _MIN_TEXTS_A_DOMAIN:
            numbers[names == name] = number
    return numbers
