"""A closing circumstance or list into a sentence of its own."""

import re
from collections.abc import Iterator

from fpguard.attack.edits.edit import Option
from fpguard.attack.edits.grammar import Clause, clause, is_plural, may_have_verb
from fpguard.attack.edits.lexicon import WORDS
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import embeds, negated, reports
from fpguard.attack.edits.seams import cut

_CIRCUMSTANCE = re.compile(
    r"(?P<comma>,)? (?P<word>after|following|amid|despite|due to|because|as) (?=(?P<rest>.+))"
)
_INCLUDING = re.compile(r"\b(?P<noun>[a-z]+)(?P<link>, including )(?P<rest>.+)")


def at_circumstances(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A after B" to "A. This came after B"."""
    for match in _CIRCUMSTANCE.finditer(sentence.text, main.end):
        predicate, word, rest = sentence.text[main.start : match.start()], match["word"], match["rest"]
        if (
            embeds(predicate)
            or negated(predicate)
            or re.search(r"[,;]|\b(?:and|but|to|for) [a-z]+(?:ed|ing)\b|\b(?:and|but|to)\b", predicate)
            or rest.count(" ") < 6
        ):
            continue
        if (
            main.verb in WORDS["modal"]
            or re.match(r"\w+ing\b", rest)
            or re.search(r"[,;]|\b(?:and|but) (?:\w+ed|is|was|has|will)\b", rest)
        ):
            continue
        last = predicate.rpartition(" ")[2]
        if (
            last in WORDS["time_unit"] | WORDS["determiner"] | WORDS["be"]
            or last.endswith("ly")
            or predicate.count(" ") < 2
        ):
            continue
        if word in ("as", "because") and not (clause(rest) and (match["comma"] or word == "because")):
            continue
        if word in ("due to", "because"):
            lead = f"This {'was' if main.past else 'is'} {word} "
        elif word == "following":
            lead = f"This {'followed' if main.past else 'follows'} "
        else:
            lead = f"This {'came' if main.past else 'comes'} {word} "
        yield ". this", (cut(sentence, match, lead),)


def at_lists(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A faces charges, including B" to "A faces charges. These include B"."""
    match = _INCLUDING.search(sentence.text, main.end)
    if match and is_plural(match["noun"]) and match["noun"] not in WORDS["time_unit"]:
        left, rest = sentence.text[: match.start("link")], match["rest"]
        if not (
            reports(left)
            or may_have_verb(rest)
            or main.verb in WORDS["modal"]
            or re.search(
                r"[,;] (?:with|while|but|though|\w+ing|to|in|as|due)\b|^(?:in|at|on|for|by|from)\b", rest
            )
        ) and not may_have_verb(left[main.end :].partition(",")[2]):
            yield (
                "these",
                (cut(sentence, match, f"These include{'d' * main.past} ", match.span("link")),),
            )
