"""Sentence splitting, for prose and for lists."""

import re

import sentencex

from fpguard.models.encoding import well_formed

# A line break ends a sentence, as in lists and headlines, unless the line was merely wrapped.
_LINE_END = re.compile(r"\n(?![a-z])")
# The splitter is quadratic in unmatched quotes, so it gets a very long line in pieces.
_PIECE = re.compile(r".{1,4000}(?:\Z|[.!?]\s(?=[A-Z]))|.{1,4000}\s|.{1,4000}", re.DOTALL)
_LIST_NUMBER = re.compile(r"\s*\d{1,2}\.\s*")


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`, in order: exact substrings, without the white space between them."""
    sentences = []
    for line in _LINE_END.split(text):
        for piece in _PIECE.findall(line):
            start = end = 0
            for segment in sentencex.segment("en", well_formed(piece)):
                end += len(segment)
                if not _LIST_NUMBER.fullmatch(piece, 0, end):
                    sentences.append(piece[start:end].strip())
                    start = end
            sentences.append(piece[start:].strip())
    return [sentence for sentence in sentences if sentence]
