"""The edit search run against an evaluator itself, which shows whether weak transfer means safety."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from fpguard.attack.edits import EditRewriter
from fpguard.attack.rewriter import Request
from fpguard.attack.runner import rewrite_each
from fpguard.audit.evaluator import Evaluator
from fpguard.audit.manifest import WHITE_BOX
from fpguard.audit.sampling import sample_examples
from fpguard.corpus.records import Rewrite, Text

QUICK_BUDGET, SLOW_BUDGET = 24_000, 3_000  # queries for one evaluator
_QUERIES_PER_EXAMPLE = 200
_FEWEST_EXAMPLES = 48  # a small budget makes each search shallower, and keeps enough documents to gate on


def search_white_box(
    search: EditRewriter,
    evaluator: Evaluator,
    texts: Sequence[Text],
    targets: Collection[str],
    *,
    budget: int | None,
    seed: int,
) -> list[Rewrite]:
    budget = budget or (QUICK_BUDGET if evaluator.is_quick else SLOW_BUDGET)
    judged = {row: text for row, text in enumerate(texts) if evaluator.judges(text)}
    sample = sample_examples(judged, targets, max(_FEWEST_EXAMPLES, budget // _QUERIES_PER_EXAMPLE), seed)
    if not sample:
        return []
    rewriter = search.against(evaluator, budget // len(sample))
    title = f"Searching against {evaluator.profile.name} itself"
    found = rewrite_each(rewriter, [(texts[row], target) for row, target in sample], evaluator.work, title)
    return [
        replace(one, attack=WHITE_BOX, details={**one.details, "fools_surrogate": _control(search, one)})
        for one in found
    ]


def _control(search: EditRewriter, rewrite: Rewrite) -> bool | None:
    """Whether the search turns even its own surrogate, or None where that already names the target.

    On texts that its edits cannot move, the search fails against any model, robust or not.
    """
    original = str(rewrite.original)
    (proposal,) = search.rewrite([Request(original, rewrite.source, rewrite.target)])
    before, after = search.surrogate.score([original, proposal.text or original]).named()
    return None if before == rewrite.target else after == rewrite.target
