"""One sentence into two."""

import re
from collections.abc import Iterator

from fpguard.attack.edits.edit import Change, Edit, Option
from fpguard.attack.edits.grammar import Clause, clause, main_clause
from fpguard.attack.edits.lexicon import VERBS, WORDS, pattern
from fpguard.attack.edits.operators.absolutes import at_with, at_with_no, at_with_states
from fpguard.attack.edits.operators.afterthoughts import at_circumstances, at_lists
from fpguard.attack.edits.operators.appositions import at_descriptions, at_places
from fpguard.attack.edits.operators.predicates import at_having, at_second_verbs, at_while_saying
from fpguard.attack.edits.operators.relatives import at_relatives
from fpguard.attack.edits.operators.tails import tails
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import reports
from fpguard.attack.edits.seams import CLOSING_QUOTE, cut, opening
from fpguard.attack.edits.subjects import subject_again

_SHORTEST_HALF = 5  # words
_LINK = re.compile(
    rf"(?:; however,|; meanwhile,|;|,{CLOSING_QUOTE} (?P<word>and|but|yet|though|although|while|so)| "
    rf"(?P<bare>but)) "
)
_NEW_OPENINGS = {
    "; however,": ("However, ",),
    "; meanwhile,": ("Meanwhile, ",),
    ";": ("",),
    "and": ("",),
    "while": ("", "Meanwhile, "),
    "so": ("As a result, ",),
} | dict.fromkeys(("but", "yet", "though", "although"), ("However, ",))
_WHICH = pattern(r", which (?=(?:(?:has|had|could|would|will|may|might|also) )?(?P<verb>[a-z]+) )")
_REPORTED = re.compile(r"\b(?:he|she|it|they|his|her|its|their|this|would|had|could|should|must|might)\b")


def splits(passage: Passage) -> Iterator[Edit]:
    cuts = (
        _at_links,
        _at_tails,
        _at_results,
        at_relatives,
        at_descriptions,
        at_places,
        at_having,
        at_with,
        at_with_states,
        at_while_saying,
        at_with_no,
        at_circumstances,
        at_lists,
        at_second_verbs,
    )
    for sentence in passage.sentences:
        if (
            sentence.complete
            and sentence.text.count(" ") >= 2 * _SHORTEST_HALF
            and (main := main_clause(sentence.text))
        ):
            for split in cuts:
                for phrase, changes in split(passage, sentence, main):
                    if changes[0] and _leaves_two_sentences(sentence, main, changes[0]):
                        yield Edit("split", tuple(sorted(filter(None, changes))), phrase, (sentence.claim,))


def _leaves_two_sentences(sentence: Sentence, main: Clause, stop: Change) -> bool:
    left, right = sentence.text[: stop.start - sentence.start], sentence.text[stop.end - sentence.start :]
    if min(left.count(" "), right.count(" ") + stop.text.count(" ")) < _SHORTEST_HALF:
        return False
    return main.end < len(left) and left.count("—") % 2 == 0 and ":" not in left and "not only" not in left


def _at_links(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A, but B" to "A. However, B"."""
    for link in _LINK.finditer(sentence.text):
        word = link["word"] or link["bare"]
        if links_clauses(sentence.text[: link.start()], word or ";", sentence.text[link.end() :]):
            for lead in _NEW_OPENINGS[word or link.group().strip()]:
                stop = cut(sentence, link, lead)
                yield lead.lower().strip(", "), (stop if lead else opening(passage, *stop),)


def links_clauses(left: str, link: str, right: str) -> bool:
    """Whether `link` joins two clauses that can each stand alone and keep their meaning."""
    if link == ";":
        return "; and " not in right and main_clause(right) is not None
    may_be_verb = link == "and" or right.partition(" ")[0] in VERBS  # "would stay but shrink"
    second = clause(right) if may_be_verb else main_clause(right)
    if second is None or (link == "while" and not right.startswith(second.subject)):
        return False
    # After "X said that A", a contrast is the writer's own unless it goes on in X's tense or about X.
    still_reported = (
        link in ("and", "so")
        or _REPORTED.search(right[: second.end + 30])
        or re.search(r"\b(?:if|unless|whether)\b", left)
    )
    if reports(left.rpartition("; ")[2]) and still_reported and not second.speaks:
        return False
    if link == "and":  # it may close a list: "A, B, and C were hurt"
        _, comma, last_item = left.rpartition(", ")
        return (
            not comma
            or second.subject in WORDS["pronoun"]
            or (last_item.count(" ") >= _SHORTEST_HALF and not reports(left))
        )
    return True


def _at_tails(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A, leading to B" to "A. This led to B", and from "He left, saying B" to "He left. He said B"."""
    for tail in tails(sentence):
        subject = "This" if tail.is_result else subject_again(passage, sentence, tail.main)
        if subject:
            stop = cut(sentence, tail.match, f"{subject} {tail.finite} ")
            yield ". this" if tail.is_result else "", (stop, *tail.others)
            if tail.is_result and tail.main.perfect and not tail.others:
                participle = VERBS[tail.match["verb"]].participle
                yield ". this", (cut(sentence, tail.match, f"This has {participle} "),)


def _at_results(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A, which led to B" to "A. This led to B"."""
    for match in _WHICH.finditer(sentence.text):
        verb, right = VERBS.get(match["verb"]), sentence.text[match.end() :]
        if (
            (
                verb
                and verb.base
                in ("lead", "result", "prompt", "mean", "spark", "cause", "force", "allow", "help", "raise")
                and not right.startswith(f"{verb.base} ")
            )
            and "," not in right
            and not reports(sentence.text[: match.start()])
        ):
            yield ". this", (cut(sentence, match, "This "),)
