"""Which column of a user's table holds what."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fpguard.base.errors import InputError
from fpguard.base.settings import Settings

Row = tuple[str, dict[str, Any]]  # where it stands, for messages, and its value for each field found


class Columns(Settings):
    """Names for columns that fpguard would not find by itself."""

    text: str | None = None
    author: str | None = None
    doc_id: str | None = None
    domain: str | None = None
    document: str | None = None


class PreferredColumns(Columns):
    """Names that were given for another table. They count where this one has them too."""


# A field's usual names, in ranks. A lower rank counts only when no higher one is there; two names of one
# rank are ambiguous. `text` ranks with `summary` because it often holds the summary's source.
Ranks = Mapping[str, Sequence[str]]

_DOC_ID = ("doc_id", "docid document_id article_id source_id prompt_id", "id")
TEXT_NAMES: Ranks = {
    "text": (
        "text summary response output completion generation generated_text",
        "content answer essay body",
    ),
    "author": ("author", "model model_name llm generator label", "labels source system class"),
    "doc_id": _DOC_ID,
    "domain": ("domain",),
    "document": ("document", "article source_text source_document passage"),
}
DOCUMENT_NAMES: Ranks = {
    "document": ("document", "article source_text source_document passage", "text content body source"),
    "doc_id": _DOC_ID,
    "group": ("group", "group_id"),
}
REWRITE_NAMES: Ranks = {
    "text": ("text rewrite rewritten rewritten_text paraphrase", "output response summary"),
    "source": ("source", "source_model source_author", "author", "model label"),
    "target": ("target", "target_model target_author target_label"),
    "attack": ("attack", "method attack_name"),
    "doc_id": _DOC_ID,
    "original": ("original", "original_text"),
    "failure": ("failure",),
    "details": ("details",),
}
_OPTIONS = {"text": "text", "author": "author", "doc_id": "id", "domain": "domain", "document": "document"}


def plain(name: object) -> str:
    """A column name without its case, padding and punctuation: ` Doc ID` is `doc_id`."""
    return re.sub(r"[\W_]+", "_", str(name).casefold()).strip("_")


def called(name: str, header: Sequence[str]) -> list[int]:
    """The columns with exactly this name or, failing that, with the same plain name."""
    exact = [i for i, column in enumerate(header) if column == name]
    return exact or [i for i, column in enumerate(header) if plain(column[:200]) == plain(name) != ""]


@dataclass(frozen=True)
class Layout:
    """The fields to take from a table."""

    names: Ranks
    required: Collection[str]
    optional: Collection[str] = ()
    chosen: Columns | None = None  # None: this table's columns cannot be named by an option

    @property
    def names_columns(self) -> bool:
        return any(map(self._demand, self.names))

    def recognises(self, header: Sequence[str]) -> int:
        """How many fields the row names, which tells a header from the title above it."""
        return sum(bool(self._candidates(name, header)) for name in self.names)

    def locate(self, header: Sequence[str], origin: str) -> dict[str, int]:
        """The position of each field that the header has."""
        found = {}
        for name in (*self.required, *self.optional):
            candidates = self._candidates(name, header)
            if len(candidates) > 1:
                both = " and ".join(f"`{header[i]}`" for i in candidates)
                raise InputError(f"{origin}: both {both} could be the {name} column. {self._fix(name)}")
            if candidates:
                found[name] = candidates[0]
            elif name in self.required or self._demand(name):
                has = ", ".join(f"`{column[:40]}`" for column in header[:20] if column) or "none"
                raise InputError(
                    f"{origin} has no `{self._demand(name) or name}` column (it has {has}). {self._fix(name)}"
                )
        return found

    def _choice(self, name: str) -> str | None:
        return getattr(self.chosen, name, None)

    def _demand(self, name: str) -> str | None:
        return None if isinstance(self.chosen, PreferredColumns) else self._choice(name)

    def _candidates(self, name: str, header: Sequence[str]) -> list[int]:
        plains = [plain(column[:200]) for column in header]
        if (choice := self._choice(name)) and ((found := called(choice, header)) or self._demand(name)):
            return found
        taken = {plain(choice) for other in self.names if (choice := self._choice(other))}
        # A table under fpguard's own names means them, whatever else it has. But beside a `rewrite` column,
        # `text` may well be the original.
        named_as_ours = "doc_id" in plains and ("author" in plains or "attack" in plains)
        ours = name == "text" and named_as_ours and self.names is not REWRITE_NAMES
        for rank in (*(["text"] if ours else []), *self.names[name]):
            usual = set(rank.split()) - taken
            if matches := [i for i, column in enumerate(plains) if column in usual]:
                return matches
        return []

    def _fix(self, name: str) -> str:
        if self.chosen is None or isinstance(self.chosen, PreferredColumns):
            return f"Give that name, `{name}`, to the one column that is meant."
        return (
            f"Name the one that is meant with --{_OPTIONS[name]}-column, or make it the only `{name}` column."
        )
