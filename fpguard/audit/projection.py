"""Where rewrites move, in the plane in which an evaluator's scores of untouched texts vary most.

A run keeps no hidden states, and an outside model shows none. So the representation is the centred
log-probabilities, which for a softmax model are its logits less their mean.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from fpguard.audit.intervals import Floats
from fpguard.audit.rows import ORIGINAL, REWRITE, Codes, Rows
from fpguard.audit.trials import Attempts, Flags

_PANELS, _LINES = 6, 96
_FLOOR = 1e-12  # of a probability, so that a rounded 0 has a logarithm


@dataclass(frozen=True, eq=False)
class Plane:
    mean: Floats
    axes: Floats  # [labels, 2]. An axis along which nothing varies is zero
    explained: Floats  # each axis's share of the variance

    @classmethod
    def fit(cls, probabilities: Floats) -> "Plane":
        points = centred_logs(probabilities)
        centred = points - points.mean(axis=0)
        variances, vectors = np.linalg.eigh(centred.T @ centred)
        kept, axes = variances[:-3:-1], vectors[:, :-3:-1]
        varies = kept > 1e-9 * max(kept[0], 1.0)
        # An eigenvector's sign is arbitrary, and the same run must always give the same picture.
        signs = np.sign(axes[np.abs(axes).round(6).argmax(axis=0), [0, 1]])
        return cls(points.mean(axis=0), axes * signs * varies, kept * varies / max(variances.sum(), 1e-9))

    def place(self, probabilities: Floats) -> Floats:
        return np.asarray((centred_logs(probabilities) - self.mean) @ self.axes)


@dataclass(frozen=True, eq=False)
class Movement:
    """One attack, as one evaluator sees it."""

    evaluator: str
    attack: str
    explained: Floats
    centres: dict[str, Floats]  # of each author's untouched texts
    starts: Floats  # this and the next three are of a sample of the rewrites
    ends: Floats
    targets: list[str]
    succeeded: Flags
    asr: float  # of them all


def centred_logs(probabilities: Floats) -> Floats:
    logs = np.log(np.maximum(probabilities, _FLOOR))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def movements(rows: Rows, trials: Attempts) -> list[Movement]:
    """The strongest attack on each evaluator, then the next strongest, for as many as fit on a page."""
    ranked = []
    for evaluator, own in trials.split(trials.evaluator):
        made = [part for _, part in own.split(own.attack) if not part.failed.all()]
        made.sort(key=lambda part: -part.share(part.success))
        ranked += [(rank, evaluator, part) for rank, part in enumerate(made)]
    chosen = sorted(ranked, key=lambda entry: entry[:2])[:_PANELS]
    return [_movement(rows, index, part) for _, index, part in sorted(chosen, key=lambda entry: entry[1])]


def _movement(rows: Rows, evaluator: int, trials: Attempts) -> Movement:
    info = rows.manifest.evaluators[evaluator]
    clean = np.arange(len(rows.texts))
    if info.only_domain:
        clean = clean[np.asarray(pc.equal(rows.texts["domain"], info.only_domain))]
    untouched = _probabilities(rows, info.name, ORIGINAL, clean)
    plane = Plane.fit(untouched)
    places, authors = plane.place(untouched), np.asarray(rows.texts["author"])[clean]
    made = np.flatnonzero(~trials.failed)
    shown = trials.where(np.sort(np.random.default_rng(0).permutation(made)[:_LINES]))
    return Movement(
        evaluator=info.name,
        attack=rows.attacks[trials.attack[0]],
        explained=plane.explained,
        centres={author: places[authors == author].mean(axis=0) for author in sorted(set(authors))},
        starts=plane.place(_probabilities(rows, info.name, ORIGINAL, shown.text)),
        ends=plane.place(_probabilities(rows, info.name, REWRITE, shown.rewrite)),
        targets=[rows.names[code] for code in shown.target],
        succeeded=shown.success,
        asr=trials.share(trials.success),
    )


def _probabilities(rows: Rows, evaluator: str, view: str, wanted: Codes) -> Floats:
    scored = rows.scored(evaluator, view)
    order = np.argsort(scored["row"])
    found = order[np.searchsorted(np.asarray(scored["row"]), wanted, sorter=order)]
    return np.asarray(pc.list_flatten(scored["probabilities"].take(found)), float).reshape(len(wanted), -1)
