"""The edit search as a Rewriter."""

from collections.abc import Sequence
from typing import Any

from fpguard.attack.edits.climb import Climb
from fpguard.attack.edits.inventory import Inventory
from fpguard.attack.edits.search import Draft, Search
from fpguard.attack.rewriter import Proposal, Request, Rewriter
from fpguard.attack.surrogate import Ensemble, train_surrogate
from fpguard.base.errors import InputError
from fpguard.base.files import hash_value
from fpguard.corpus.records import Text
from fpguard.models.attributor import Attributor

MAX_CHARACTERS = 100_000

_VERSION = 2  # raise it when the operators or the search change, so that saved rewrites are not resumed
_SURROGATE_QUERIES = 24  # for each rewrite, to a surrogate other than the ensemble
_WIDE_LEAD = 4.0  # in logits


class EditRewriter:
    """Learns from `corpus` which edits serve each target. A `surrogate` then refines the result."""

    name = "edits"
    targeted = True

    def __init__(self, corpus: Sequence[Text], surrogate: Attributor | None = None) -> None:
        self._ensemble = surrogate if isinstance(surrogate, Ensemble) else train_surrogate(corpus)
        self.search = Search(Inventory(corpus), self._ensemble)
        self.surrogate: Attributor = _searchable(surrogate or self._ensemble)
        self.portable = self.surrogate is self._ensemble  # the runner may copy it to other processes
        rows = sorted((text.doc_id, text.author, text.text) for text in corpus)
        models = [self._ensemble.profile.identity, self.surrogate.profile.identity]
        self.identity = hash_value([self.name, _VERSION, rows, models])

    def rewrite(self, requests: Sequence[Request]) -> list[Proposal]:
        return [_too_long(request) or _proposal(self.draft(request)) for request in requests]

    def against(self, attributor: Attributor, queries_per_text: int) -> Rewriter:
        """The white-box search, which may ask `attributor` itself for this many scores a rewrite."""
        return _WhiteBox(self, _searchable(attributor), queries_per_text)

    def draft(self, request: Request) -> Draft:
        _check_target(request, self._ensemble, "The attacker's corpus has no texts by")
        start = _unedited(request)
        guided = self.search.guided(start)
        if self.surrogate is self._ensemble:
            return guided
        return _climb(self.search, [guided, start], self.surrogate, _SURROGATE_QUERIES, _WIDE_LEAD)[0]


class _WhiteBox:
    name = "edits-white-box"
    targeted = True

    def __init__(self, transfer: EditRewriter, attributor: Attributor, queries: int) -> None:
        if queries < 1:
            raise InputError(f"The white-box search needs at least one query a text, and got {queries}.")
        self._transfer = transfer
        self._attributor = attributor
        self._queries = queries
        self.identity = hash_value([self.name, transfer.identity, attributor.profile.identity, queries])

    def rewrite(self, requests: Sequence[Request]) -> list[Proposal]:
        return [_too_long(request, queries=0) or self._rewrite(request) for request in requests]

    def _rewrite(self, request: Request) -> Proposal:
        # The transfer rewrite is the first that it tries, so it is never the weaker attack.
        starts = [self._transfer.draft(request), _unedited(request)]
        best, spent = _climb(self._transfer.search, starts, self._attributor, self._queries, enough=0.0)
        return _proposal(best, queries=spent)


def _climb(
    search: Search, starts: list[Draft], model: Attributor, queries: int, enough: float
) -> tuple[Draft, int]:
    target = starts[0].target
    _check_target(Request("", "", target), model, f"{model.profile.name} has no label")
    climb = Climb(search, model, queries, enough)
    return climb.run(starts), climb.spent


def _unedited(request: Request) -> Draft:
    return Draft(request.text, request.source, request.target or "", request.text)


def _proposal(draft: Draft, **details: Any) -> Proposal:
    return Proposal(draft.text, details={"operators": list(draft.operators), **details})


def _too_long(request: Request, **details: Any) -> Proposal | None:
    if len(request.text) > MAX_CHARACTERS:
        return Proposal(None, f"longer than {MAX_CHARACTERS:,} characters", details)
    return None


def _check_target(request: Request, model: Attributor, problem: str) -> None:
    if request.target not in model.profile.labels:
        raise InputError(
            f"{problem} {request.target!r}. Choose a target among: {', '.join(model.profile.labels)}."
        )


def _searchable(attributor: Attributor) -> Attributor:
    if not attributor.profile.searchable:
        raise InputError(
            f"{attributor.profile.name} is a remote service, which is never searched. Use a local model."
        )
    return attributor
