"""Every edit that a text allows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Literal, get_args

from fpguard.attack.edits.edit import Edit
from fpguard.attack.edits.operators import (
    appositions,
    conventions,
    frames,
    highlights,
    layout,
    optional,
    phrasing,
    relatives,
    tenses,
)
from fpguard.attack.edits.operators.asides import asides
from fpguard.attack.edits.operators.clauses import clause_forms
from fpguard.attack.edits.operators.joins import joins
from fpguard.attack.edits.operators.mining import mine_swaps
from fpguard.attack.edits.operators.phrases import Phrasebook, stock_swaps
from fpguard.attack.edits.operators.splits import splits
from fpguard.attack.edits.passage import Passage
from fpguard.corpus.records import Text

Operator = Callable[[Passage], Iterable[Edit]]

# Edits of one stage can be applied together. A later stage must see the result of an earlier one: a
# contraction, for one, has to be in place before the apostrophes are curled.
Stage = Literal["structure", "wording", "format", "marks"]
STAGES: tuple[Stage, ...] = get_args(Stage)

_HABITUAL = 0.02  # the share of an author's texts that makes a mark one of its habits

_passage = lru_cache(maxsize=16)(Passage)  # stages that change nothing share the reading


class Inventory:
    def __init__(self, corpus: Sequence[Text]) -> None:
        phrasebook = Phrasebook([*stock_swaps(), *mine_swaps(corpus)])
        self._operators: dict[Stage, tuple[Operator, ...]] = {
            "structure": (
                splits,
                joins,
                relatives.extractions,
                clause_forms,
                asides,
                phrasing.attributions,
                layout.Preambles(corpus),
                frames.unframing,
                appositions.fronted_participles,
                layout.edges,
                highlights.restructurings,
            ),
            "wording": (
                phrasebook,
                frames.source_nouns,
                highlights.present_tenses,
                optional.optional_that,
                optional.optional_on,
                optional.additives,
                phrasing.possessives,
                phrasing.ages,
                phrasing.spans,
                relatives.relatives,
                tenses.perfects,
                tenses.finite_gerunds,
            ),
            "format": (
                conventions.formats,
                frames.Framing(corpus),
                layout.Paragraphs(corpus),
                layout.markdown,
                highlights.articles,
                layout.line_endings,
            ),
            "marks": (conventions.marks,),
        }
        self._texts: dict[str, list[str]] = defaultdict(list)
        for text in corpus:
            self._texts[text.author].append(text.text)
        self._habits: dict[tuple[str, str], bool] = {}

    def edits(self, text: str, stage: Stage) -> list[Edit]:
        passage = _passage(text)
        return [edit for operator in self._operators[stage] for edit in operator(passage)]

    def writes(self, author: str, mark: str) -> bool:
        if (author, mark) not in self._habits:
            texts = self._texts[author]
            self._habits[author, mark] = sum(mark in text for text in texts) >= _HABITUAL * len(texts)
        return self._habits[author, mark]
