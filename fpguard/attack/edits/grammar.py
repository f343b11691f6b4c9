"""Just enough English syntax to tell when an edit is safe. When in doubt, each test says no."""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from fpguard.attack.edits.lexicon import VERBS, WORDS, Verb, pattern, words

TOKEN = re.compile(r"[\w$£€]+(?:[-.,/&'’]\w+)*['’%]?|[,;:—–]")

_LONGEST_SUBJECT = 14  # words
_CANNOT_OPEN = words(
    "preposition", "subordinator", "conjunction", "auxiliary", "be", "adverb", "connective", "object_pronoun"
) - {"it"}
_ENDS_SUBJECT = words("subordinator", "pronoun") | {",", ";", ":", "—", "–", "but", "including"}
_BEFORE_NOUN = words("determiner", "preposition", "conjunction", "number_word")
_STANDS_ALONE = words("pronoun") | {"this", "these", "there", "both", "many", "some", "most", "others"}
_OBJECT = pattern(
    r" (?:{thing}|{object_pronoun}|{pronoun}|{number}|that\b|how\b|(?:about|over|nearly|around) \d)"
)
_ROUGH_NUMBER = pattern(r"(?i)(?:about|around|over) {number}")
_PARTICIPLE = pattern(r" (?:(?:{adverb}|not|since|\w+ly) )?([a-z]+)")
_LASTING = WORDS["ongoing_verb"] | {"believe", "feature", "operate", "rank", "rely", "remain", "view"}
_NAMES = frozenset({"aged", "based", "dubbed", "known", "named", "nicknamed", "titled"})
_PAST_AUXILIARIES = frozenset({"was", "were", "had", "did"})
_OPENING_PHRASE = pattern(
    r"(?i:{preposition}|{connective}|{adverb}|according|known|born|(?:shortly|soon) after|while|although"
    r"|though|when|once|\w+"
    r"(?:ed|ing) {preposition}|\w+ly(?=,))[^,;]{0,140}, "
)
_INTERRUPTION = re.compile(
    r"[^,;]{1,90}((?:,[^,;]{1,140}){1,3}?,) (?=[a-z])(?!(?:an?|the|who|which|and|with|in|from) )"
)


class Clause(NamedTuple):
    """The opening of a clause: its subject, any adverb, and its finite verb."""

    subject: str
    verb: str
    start: int  # of the verb
    end: int
    perfect: bool = False  # as in "has won", and not "has a cat"

    @property
    def lexical(self) -> Verb | None:
        return None if self.verb in WORDS["auxiliary"] else _verb(self.verb)

    @property
    def past(self) -> bool:
        return self.verb == self.lexical.past if self.lexical else self.verb in _PAST_AUXILIARIES

    @property
    def speaks(self) -> bool:
        return self.lexical is not None and self.lexical.base in WORDS["speech_verb"]


def _verb(word: str) -> Verb | None:
    """A listed verb, or an unlisted regular past, of which only that form and the gerund are sure."""
    if word in VERBS:
        return VERBS[word]
    if len(word) > 5 and word.isalpha() and word.islower() and word.endswith("ed") and word[-3] not in "er":
        return Verb("", "", word, word, word.replace("ied", "yed")[:-2] + "ing")
    return None


@lru_cache(maxsize=4096)
def clause(text: str, certain: bool = False) -> Clause | None:
    """Read `text` as a subject followed at once by a finite verb, if it surely is one.

    With `certain`, the text is known to be a clause, so its only possible verb must be the verb.
    """
    tokens = TOKEN.finditer(text)
    first = next(tokens, None)
    if first is None or not (_can_open(first.group()) or _ROUGH_NUMBER.match(text)):
        return None
    previous, subject_end, guess = first.group(), first.end(), None
    alone = previous.lower() in _STANDS_ALONE
    for token in islice(tokens, _LONGEST_SUBJECT):
        word, rest = token.group(), text[token.end() : token.end() + 24]
        if word in WORDS["adverb"] or (
            word.endswith("ly") and word.islower() and _verb(rest[1:].partition(" ")[0])
        ):
            continue
        if word in _ENDS_SUBJECT or (guess and word == "and"):
            break
        if alone or not (_precedes_noun(previous) or word in _NAMES):  # as in "A man named Jo left"
            here = Clause(
                text[:subject_end], word, *token.span(), word in ("has", "have") and _is_participle(rest)
            )
            if word in WORDS["auxiliary"] or (not guess and _is_finite(word, previous, rest)):
                return None if guess and word in WORDS["auxiliary"] and not certain else here
            if not guess and _could_be_finite(word, previous) and not rest.startswith((" by ", " of ")):
                guess = here
        elif word in WORDS["auxiliary"]:
            break
        previous, subject_end, alone = word, token.end(), False
    return guess if certain and guess and _is_good_guess(guess, text) else None


def _is_participle(rest: str) -> bool:
    match = _PARTICIPLE.match(rest)
    verb = match and _verb(match[1])
    return bool(match and (match[1] in ("been", "had") or (verb and verb.participle == match[1])))


def _is_good_guess(guess: Clause, text: str) -> bool:
    """A past tense after a short subject, or a present tense after a name, with no rival before a comma."""
    short = guess.subject.count(" ") < 4 and (guess.past or guess.subject.split()[-1][0].isupper())
    return short and not text[guess.end :].startswith((",", " who", " that")) and guess.verb != "called"


def _can_open(word: str) -> bool:
    lower = word.lower()
    is_verb = lower in VERBS and lower not in (VERBS[lower].base, VERBS[lower].present)
    return (
        word[0] not in ",;:—–"
        and lower not in _CANNOT_OPEN
        and not is_verb
        and not re.search("..(?:ing|[^i]ed)$", lower)
    )


def _precedes_noun(word: str) -> bool:
    return word.lower() in _BEFORE_NOUN or word.endswith(("'s", "’s", "'", "’"))


def _could_be_finite(word: str, previous: str) -> bool:
    verb = _verb(word)
    return verb is not None and (
        word in (verb.past, verb.present) or (word == verb.base and is_plural(previous))
    )


def _is_finite(word: str, previous: str, rest: str) -> bool:
    verb = _verb(word)
    if verb is None or not _could_be_finite(word, previous):
        return False
    if (
        previous.lower() in WORDS["pronoun"]
        or word == verb.past != verb.participle
        or verb.base in WORDS["sure_verb"]
    ):
        return True
    if rest.startswith(" to "):
        return verb.base in WORDS["to_verb"] and not previous.endswith(("ing", "al", "ed", "ive", "ic"))
    return bool(_OBJECT.match(rest)) and word != "called"


def in_tense_of(main: Clause, verb: Verb) -> str:
    """The finite form of `verb` that goes with `main`'s subject and time. A deed after a perfect is past."""
    if main.verb in WORDS["modal"]:
        return f"{main.verb} {verb.base}"
    if main.past or (main.perfect and verb.base not in _LASTING):
        return verb.past
    plural = main.verb in ("are", "do", "have") or (main.lexical and main.verb == main.lexical.base)
    return verb.base if plural else verb.present


def be_for(plural: bool, *, past: bool) -> str:
    return (("is", "are"), ("was", "were"))[past][plural]


def is_plural(noun: str) -> bool:
    return noun.lower() in WORDS["irregular_plural"] or (
        noun.endswith("s") and not noun.endswith(("ss", "us", "is"))
    )


@lru_cache(maxsize=4096)
def main_clause(sentence: str) -> Clause | None:
    """A whole sentence's clause, past an opening phrase and any aside on the subject."""
    opening = None if _ROUGH_NUMBER.match(sentence) else _OPENING_PHRASE.match(sentence)
    start = opening.end() if opening else 0
    rest = sentence[start:]
    found = clause(rest, certain=True)
    if found is None and (aside := _INTERRUPTION.match(rest)) and not may_have_verb(rest[: aside.start(1)]):
        found = clause(
            rest[: aside.start(1)] + " " * len(aside.group(1)) + rest[aside.end(1) :], certain=True
        )
    return found and found._replace(start=found.start + start, end=found.end + start)


@lru_cache(maxsize=4096)
def opens_with_verb(text: str) -> Clause | None:
    """Read `text` as a predicate whose subject came before it."""
    found = clause(f"Someone {text}") or clause(f"People {text}")
    return (
        found._replace(start=text.index(found.verb), end=text.index(found.verb) + len(found.verb))
        if found and " " not in found.subject
        else None
    )


def may_have_verb(text: str) -> bool:
    """Whether any word could be a finite verb. If none could, `text` is a phrase and not a clause."""
    previous = "the"
    for word in TOKEN.findall(text):
        if word in WORDS["auxiliary"] or word in WORDS["pronoun"]:
            return True
        if not _precedes_noun(previous) and _could_be_finite(word, previous):
            return True
        previous = word
    return False
