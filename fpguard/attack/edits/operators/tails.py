"""The participle that trails a sentence: "A, leading to B" and "He left, saying B"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fpguard.attack.edits.edit import Change
from fpguard.attack.edits.grammar import Clause, in_tense_of, main_clause, may_have_verb
from fpguard.attack.edits.lexicon import VERBS, WORDS, Verb, pattern
from fpguard.attack.edits.passage import Sentence
from fpguard.attack.edits.scope import embeds, has_second_clause, reports

_PARTICIPLE = re.compile(r",(?P<quote>[\"”])? (?P<verb>[a-z]+ing) (?!of\b|and\b|or\b)")
_ANOTHER = re.compile(
    r"(?:\b(?:and|or|but)|,) (?:\w+ly |then |also )?(?P<verb>[a-z]+ing)\b(?<!including)(?<!following)"
)
_OBJECT = pattern(
    r" (?:{thing}|{object_pronoun}|{pronoun}|{number}|(?:that|to|for|about|on|with|concerns?|hope)\b)"
)
_GERUND = re.compile(r"\b[a-z]+ing\b")
_HOPED_FOR = re.compile(
    r"\b(?:plan|aim|hop|want|seek|set|expect|intend|propos|schedul|due|urg|attempt|tr[iy]|promis|vow"
    r"|need)\w* to\b"
    r"|\b(?:urge|ask|call|advis|encourag|order)\w* [^,]*\bto\b|\brisks?\b"
)
_CHANGES_TENSE = re.compile(
    r"\b(?:and|but|while|which|who|that) (?:\S+ ){0,3}(?:will|would|could|may|is|has|are|have)\b"
)
_PAST = re.compile(r"\b(?:was|were|\w{3,}ed)\b")
_PASSIVE = pattern(r"(?:{auxiliary}) (?:\w+ly |been )?\w+(?:ed|en|ld|wn)\b")
_SHOWS = frozenset({"confirm", "find", "indicate", "reveal", "show", "suggest"})  # a fact can do these too
_NEEDS = {  # verbs that tell a result only before certain words
    "lead": ("to ",),
    "make": ("it ", "him ", "her ", "them "),
    "attract": ("criticism", "praise", "attention", "interest", "around", "over"),
    "raise": ("concern", "question", "fear", "doubt"),
    "draw": ("criticism", "praise", "attention"),
}


class Tail(NamedTuple):
    match: re.Match[str]
    main: Clause
    finite: str  # the participle in the main clause's tense
    is_result: bool  # said of the whole event, and not of its subject
    others: tuple[Change, ...]  # participles joined to it, made finite too


def tails(sentence: Sentence) -> Iterator[Tail]:
    for match in _PARTICIPLE.finditer(sentence.text):
        left, right = sentence.text[: match.start()], sentence.text[match.end() :]
        verb, main = VERBS.get(match["verb"]), main_clause(left + " ")
        if verb is None or main is None or ";" in left or _ANOTHER.search(left, main.end):
            continue
        predicate = left[main.start :]
        is_result = _is_result(verb, right, main, predicate)
        if not (is_result or _is_subjects(verb, main, predicate)):
            continue
        # A result is singular, whatever the subject.
        agreeing = main._replace(verb="is") if is_result and in_tense_of(main, verb) == verb.base else main
        others = _others(sentence, match.end(), agreeing)
        if others is not None and (main.verb not in WORDS["modal"] or (is_result and not others)):
            yield Tail(match, main, in_tense_of(agreeing, verb), is_result, others)


def _is_result(verb: Verb, right: str, main: Clause, predicate: str) -> bool:
    if verb.base not in WORDS["result_verb"] or not right.startswith(_NEEDS.get(verb.base, "")):
        return False
    if right.startswith("to ") and verb.base != "lead":
        return False
    if (main.speaks and verb.base in WORDS["speech_verb"]) or main.verb in WORDS["modal"] - {"will", "would"}:
        return False
    if not main.past and not main.perfect and _PAST.search(predicate):
        return False  # the result may be that of a past event
    return not (reports(predicate) or _HOPED_FOR.search(predicate) or _CHANGES_TENSE.search(predicate))


def _is_subjects(verb: Verb, main: Clause, predicate: str) -> bool:
    """Whether the participle's subject is surely the main clause's."""
    says = verb.base in WORDS["speech_verb"] - _SHOWS
    if re.search(r", (?:and|but|while|though|with) |\bincluding\b.*,", predicate):
        return False
    if says and main.speaks:  # but in "The text says that police came, urging calm", they urge it
        return main.subject.split()[-1] not in WORDS["source_noun"] or not embeds(predicate)
    if _PASSIVE.match(predicate) and (says or " by " in predicate):
        return False
    if embeds(predicate) or may_have_verb(predicate.partition(",")[2]) or has_second_clause(predicate):
        return False
    return says or (verb.base in WORDS["agent_verb"] and not _HOPED_FOR.search(predicate) and not main.speaks)


def _others(sentence: Sentence, start: int, main: Clause) -> tuple[Change, ...] | None:
    """The participles joined to the one that ends at `start`, made finite. None if that is not sure."""
    later = list(_ANOTHER.finditer(sentence.text, start))
    while later and later[-1].group().startswith(",") and "and" not in later[-1].group().split():
        later.pop()  # a tail of the tail, which stays one
    changes = []
    for match in later:
        verb = VERBS.get(match["verb"])
        if not verb or _GERUND.search(sentence.text, start, match.start()):
            return None
        between = sentence.text[start : match.start()]
        could_be_object = embeds(between) or (
            match.group()[0] != "," and re.search(r"\b(?:to|by|for) ", between)
        )
        if could_be_object and verb.base not in WORDS["speech_verb"]:
            return None
        if not _OBJECT.match(sentence.text, match.end()):
            return None
        changes.append(sentence.change(*match.span("verb"), in_tense_of(main, verb)))
        start = match.end()
    return tuple(changes)
