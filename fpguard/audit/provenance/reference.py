"""What `verify` knows of each author: numbers for each of its texts, and none of their wording."""

import io
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fpguard.audit.intervals import Floats
from fpguard.audit.provenance import style, subjects
from fpguard.audit.provenance.subjects import Subjects
from fpguard.audit.provenance.tokens import Ints, Tokens, Vocabulary, split
from fpguard.audit.provenance.witness import UNSEEN, Witness, folds_of
from fpguard.base.errors import ModelError
from fpguard.base.files import encode
from fpguard.corpus.records import Text
from fpguard.models.bundle import Bundle

FILE = "reference.npz"
FORMAT_VERSION = 1
ANY_DOMAIN = -1

# The cosines of two sketches that show one document. Two files may use one id for different documents.
_SAME_ID, _ANY_ID = 0.2, 0.5
_PEERS_SHARE = 0.8  # of each one's documents


@dataclass(frozen=True)
class Sample:
    """Measured texts, one row each."""

    counts: NDArray[np.uint16]  # of the n-grams that are habits
    measures: Floats
    scores: Floats  # the witness's, for each author
    words: Floats
    document_words: Floats  # 0 where the document is not given
    group: Ints  # the reference's number for its document, or UNSEEN

    def __len__(self) -> int:
        return len(self.words)

    def take(self, rows: Ints | NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def plus(self, other: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    @property
    def habits(self) -> NDArray[np.float32]:
        """[texts, counts + measures]. The root evens out the noise of small and large counts."""
        return np.hstack([np.sqrt(self.counts, dtype=np.float32), self.measures], dtype=np.float32)


@dataclass(frozen=True)
class Reference:
    authors: NDArray[np.str_]
    function_words: NDArray[np.str_]
    common_words: NDArray[np.str_]
    ngrams: Ints  # sorted keys
    habit_ngrams: Ints  # their places in `ngrams`
    habit_weights: NDArray[np.float32]  # low for a habit that follows the document more than the author
    witness: Witness
    subjects: Subjects  # of each author's texts, domain after domain
    subject_domains: Ints  # the domain of each row of `subjects`, or ANY_DOMAIN
    # One text for each author and document:
    sample: Sample
    author: Ints
    domain: Ints
    doc_id: Ints  # a hash
    sketch: NDArray[np.int8]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.function_words.tolist(), self.common_words.tolist())

    @cached_property
    def habit_tokens(self) -> list[tuple[str, ...]]:
        """The token, or the pair of them, that each column of a sample's counts stands for."""
        keys, names = self.ngrams[self.habit_ngrams].tolist(), self.vocabulary.names
        return [tuple(names[place] for place in style.places_in(key)) for key in keys]

    @cached_property
    def _column_of(self) -> dict[tuple[str, ...], int]:
        return {tokens: column for column, tokens in enumerate(self.habit_tokens)}

    @cached_property
    def _unit_sketches(self) -> NDArray[np.float32]:
        return subjects.unit_rows(self.sketch)

    def columns(self, habits: Iterable[str | tuple[str, str]]) -> list[int]:
        """Those of these tokens and pairs. Only the commonest pairs have one."""
        keys = ((habit,) if isinstance(habit, str) else habit for habit in habits)
        return [self._column_of[key] for key in keys if key in self._column_of]

    def rows_of(self, author: int, domain: int) -> NDArray[np.bool_]:
        return np.asarray((self.author == author) & ((self.domain == domain) | (domain == ANY_DOMAIN)))

    def texts_of(self, author: int, domain: int) -> Sample:
        return self.sample.take(self.rows_of(author, domain))

    def peers(self, author: int) -> NDArray[np.bool_]:
        """The rows of `subjects` that are on the author's documents. Others say nothing of its domain."""
        found = []
        for row, domain in enumerate(self.subject_domains.tolist()):
            own, theirs = (
                self.sample.group[self.rows_of(a, domain)] for a in (author, row % len(self.authors))
            )
            found.append(np.isin(theirs, own).sum() >= _PEERS_SHARE * max(len(own), len(theirs)))
        return np.array(found)

    def read(self, texts: Sequence[Text]) -> tuple[Sample, sparse.csr_array]:
        """Measure new texts as the reference's own were. Also gives their content words."""
        tokens = self.vocabulary.read([split(text.text) for text in texts])
        words, document_words = sizes(texts, tokens)
        group = self._groups(texts, tokens, document_words)
        counts, measures = style.count_ngrams(tokens, self.ngrams), style.measure(tokens)
        scores = self.witness.scores(counts, measures, folds_of(group))
        sample = Sample(as_habits(counts, self.habit_ngrams), measures, scores, words, document_words, group)
        return sample, subjects.word_sets(tokens)

    def _groups(self, texts: Sequence[Text], tokens: Tokens, document_words: Floats) -> Ints:
        """The reference's number for each text's document, or UNSEEN."""
        cosines = subjects.unit_rows(subjects.sketches(tokens)) @ self._unit_sketches.T
        new, old = np.nonzero(id_hashes(texts)[:, None] == self.doc_id)
        same_document = (document_words[new] > 0) & (document_words[new] == self.sample.document_words[old])
        cosines[new, old] += np.where(same_document, 1, _ANY_ID - _SAME_ID)
        nearest_groups: Ints = self.sample.group[cosines.argmax(axis=1)]
        return np.where(cosines.max(axis=1) >= _ANY_ID, nearest_groups, UNSEEN)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, format_version=FORMAT_VERSION, **_arrays(self))
        return buffer.getvalue()

    @classmethod
    def of_bundle(cls, bundle: Bundle) -> "Reference":
        content = io.BytesIO(bundle.read_file(FILE))
        try:
            with np.load(content, allow_pickle=False) as arrays:
                if (version := arrays["format_version"]) == FORMAT_VERSION:
                    reference: Reference = _assemble(cls, arrays)
                    return reference
            problem = f"has format version {version}, and this fpguard reads version {FORMAT_VERSION}"
        except Exception:  # numpy, zipfile and zlib each raise their own kinds
            problem = "is not a reference that fpguard wrote"
        raise ModelError(f"{bundle.path / FILE} {problem}. Train the bundle again, or give --reference.")


def id_hashes(texts: Sequence[Text]) -> Ints:
    return np.array([zlib.crc32(encode(text.doc_id)) for text in texts], np.int64)


def as_habits(counts: sparse.csr_array, habit_ngrams: Ints) -> NDArray[np.uint16]:
    return np.asarray(counts[:, habit_ngrams].toarray().clip(max=np.iinfo(np.uint16).max), np.uint16)


def sizes(texts: Sequence[Text], tokens: Tokens) -> tuple[Floats, Floats]:
    """The words of each text, and of its document."""
    documents = [len(text.document.split()) if text.document else 0 for text in texts]
    return np.maximum(tokens.count(tokens.letters > 0), 1), np.array(documents, np.float64)


_NESTED = (Witness, Subjects, Sample)


def _arrays(value: Any, prefix: str = "") -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for field in fields(value):
        name, part = prefix + field.name, getattr(value, field.name)
        arrays |= _arrays(part, f"{name}.") if field.type in _NESTED else {name: part}
    return arrays


def _assemble(kind: Any, arrays: Any, prefix: str = "") -> Any:
    named = ((prefix + field.name, field.type) for field in fields(kind))
    return kind(*(_assemble(of, arrays, f"{name}.") if of in _NESTED else arrays[name] for name, of in named))
