"""What an attack is. A rewriter only proposes; the audit alone decides success."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from fpguard.base.errors import InputError
from fpguard.models.attributor import Attributor


@dataclass(frozen=True, slots=True)
class Request:
    """All that a rewriter may know. It never sees the document."""

    text: str
    source: str
    target: str | None  # None only for an untargeted rewriter


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str | None  # None: failed, for the reason in `failure`
    failure: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON values, saved with the rewrite


class Rewriter(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def targeted(self) -> bool: ...

    @property
    def identity(self) -> str:
        """A hash of all that changes the output (settings, models, corpus), which keys resumed work."""
        ...

    def rewrite(self, requests: Sequence[Request]) -> list[Proposal]:
        """One proposal for each request, in order."""
        ...


def surrogate_of(rewriter: Rewriter) -> Attributor | None:
    """The attributor that a rewriter queries, if it queries one."""
    return getattr(rewriter, "surrogate", None)


def require_labels(surrogate: Attributor, targets: Sequence[str]) -> None:
    if missing := sorted(set(targets) - set(surrogate.profile.labels)):
        raise InputError(
            f"The surrogate has no label for {', '.join(missing)}. Its labels are "
            f"{', '.join(surrogate.profile.labels)}. Use one that was trained on every target."
        )
