"""Words whose force reaches over the rest of a sentence, so that an edit must not move anything past them."""

import re
from functools import lru_cache

from fpguard.attack.edits.grammar import clause
from fpguard.attack.edits.lexicon import pattern

_NEGATED = pattern(r"{negation}|n['’]t\b")
_TIMED = pattern(r"(?i:{time_word})|\b[12]\d\d\d\b|{weekday}|{month}")
_CONDITION = re.compile(r"\b(?:if|unless|whether|because|so that|according to)\b")
_SPEAKS = pattern(
    r"(?:{speech}|\b(?:say|believe|argue|suggest|warn|think|fear|claim|concerns?|allegations?|belief"
    r"|evidence)) "
    r"(?:(?:\S+ ){0,3}?(?P<that>that|how) )?"
)
_CLAUSE_LINK = re.compile(r"\b(?:after|before|as|since|until|and|but) ")
_SUBORDINATE = pattern(r"\b(?:who|whom|whose|which|that|where|when|while|how|why|what)\b")


@lru_cache(maxsize=4096)
def reports(text: str) -> bool:
    """Whether `text` opens reported speech or a condition, which governs the rest of its sentence."""
    said = (
        match["that"] or clause(text[match.end() :] + " ", certain=True) for match in _SPEAKS.finditer(text)
    )
    return bool(_CONDITION.search(text.lower())) or any(said)


def embeds(text: str) -> bool:
    """Whether `text` holds a clause of its own, to which later words might belong."""
    return bool(_SUBORDINATE.search(text)) or reports(text)


def has_second_clause(text: str) -> bool:
    """Whether a clause with a subject of its own follows "after", "as", "and" or the like."""
    return any(clause(text[link.end() :] + " ", certain=True) for link in _CLAUSE_LINK.finditer(text))


def negated(text: str) -> bool:
    return bool(_NEGATED.search(text.lower()))


def timed(text: str) -> bool:
    return bool(_TIMED.search(text))
