"""A description at either end of a sentence, into a sentence of its own."""

import re
from collections.abc import Iterator

from fpguard.attack.edits.edit import Edit, Option
from fpguard.attack.edits.grammar import Clause, be_for, clause, is_plural
from fpguard.attack.edits.lexicon import WORDS, pattern
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import negated, reports
from fpguard.attack.edits.seams import CLOSING_QUOTE, cut
from fpguard.attack.edits.subjects import subject_again

_FRONTED = pattern(
    r"(?P<words>(?i:(?P<lasting>{lasting_participle})|{done_participle}) {preposition} [^,;]{3,90}), "
)
_SUMMING_UP = pattern(
    rf",{CLOSING_QUOTE} (?=an? (?:[a-z]+ )?{{summing_noun}} (?:that|which|[a-z]+ed) [^,;]*$)"
)
_DESCRIPTION = pattern(
    r"\b(?!and |or )[a-z]+ (?P<name>(?:{capital}[\w’'-]+ ){0,2}{capital}[\w’'-]+)(?P<link>, )"
    r"(?=an? (?P<words>[^,;]+)$)"
)
_NAMED_KINDS = WORDS["person"] | WORDS["role"] | WORDS["named_thing"]
_OUTER_GOES_ON = re.compile(r";|, (?:and|but|before|while|though|with|[a-z]+ed)\b")
_WHERE = re.compile(r", where (?=(?:he|she|they|it|the|an?|his|her|their|[A-Z\d]\w*|[a-z]+s) )")
_IN_A_PLACE = pattern(
    r"\b(?:in|at|to|into|near|on|joined) (?:the |an? |his |her |their )?(?:[\w’'-]+,? ){0,3}[\w’'-]+$"
)
_NO_PLACE = pattern(
    r"(?:\d|{month}|{weekday}|{time_unit}|{summing_noun}|\b(?:match|game|final|interview|video))$"
)


def fronted_participles(passage: Passage) -> Iterator[Edit]:
    """From "Founded in 1874, the firm sells tea" to "The firm was founded in 1874. It sells tea"."""
    for sentence in passage.sentences:
        match = _FRONTED.match(sentence.text) if sentence.complete and not sentence.bare else None
        main = match and clause(sentence.text[match.end() :], certain=True)
        if not match or not main or match["words"].startswith(("Based on", "Found ")):
            continue
        if main.subject.count(" ") > 2 or re.search(r"['’\"“]| and |^(?:there|this) ", f"{main.subject} "):
            continue
        subject = sentence.text[match.end() : match.end() + len(main.subject)]
        again = subject_again(passage, sentence, main._replace(end=match.end() + main.end))
        plural = is_plural(subject.split()[-1])
        if not again or (plural and subject.split()[-1][0].isupper()) or (match["lasting"] and main.past):
            continue
        be = be_for(plural, past=not match["lasting"])
        first = sentence.change(0, 1, f"{subject[0].upper()}{subject[1:]} {be} {sentence.text[0].lower()}")
        second = sentence.change(match.end("words"), match.end() + len(subject), f". {again}")
        yield Edit("extraction", (first, second), claims=(sentence.claim,))


def at_descriptions(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A, a move that B" to "A. This is a move that B", and from "A sold Acme, a B" to "Acme is a B"."""
    if reports(sentence.text):
        return
    if match := _SUMMING_UP.search(sentence.text, main.end):
        yield ". this", (cut(sentence, match, f"This {'was' if main.past else 'is'} "),)
    elif (match := _DESCRIPTION.search(sentence.text, main.end)) and not passage.tells_of_death:
        head = re.split(r" (?:who|that|which|of|in|from|at|with|for|[a-z]+ed)\b|\.", match["words"])[0]
        is_place = sentence.text[match.start() :].split()[0] in ("in", "at", "on", "from", "of", "near")
        kinds = WORDS["place_noun"] if is_place else _NAMED_KINDS
        if head.rpartition(" ")[2] in kinds and "," not in sentence.text[main.end : match.start()]:
            yield "", (cut(sentence, match, f"{match['name']} is ", match.span("link")),)


def at_places(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "He went to Rome, where he died" to "He went to Rome. There, he died"."""
    match = _WHERE.search(sentence.text, main.end)
    if match is None:
        return
    left, right = sentence.text[: match.start()], sentence.text[match.end() :]
    if not _IN_A_PLACE.search(left) or _NO_PLACE.search(left) or reports(left) or negated(left):
        return
    if clause(right, certain=True) and not _OUTER_GOES_ON.search(right):
        yield "there", (cut(sentence, match, "There, "),)
