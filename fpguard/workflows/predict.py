"""Name the author of each text."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from fpguard.base import progress
from fpguard.base.files import StrPath
from fpguard.corpus.reading import Columns, stream_texts
from fpguard.models.attributor import finite
from fpguard.models.loading import AttributorSource, LoadOptions, load_attributor

_TEXTS_AT_ONCE = 1024


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str | None  # None: the attributor abstains
    probabilities: dict[str, float]
    unread: float | None = None  # the share of the text that a model which truncates never saw

    def to_row(self) -> dict[str, object]:
        row: dict[str, object] = {"label": self.label, "probabilities": self.probabilities}
        return row if self.unread is None else {**row, "unread": self.unread}


def predict(
    attributor: AttributorSource,
    texts: StrPath | Iterable[str],
    *,
    columns: Columns | None = None,
    options: LoadOptions | None = None,
) -> Iterator[Prediction]:
    """One prediction for each text, in order, without holding them all. `texts` is a file, or the texts."""
    model = load_attributor(attributor, options)
    stream = stream_texts(texts, columns) if isinstance(texts, str | os.PathLike) else iter(texts)
    with progress.step("Predicting") as advance:
        while batch := list(islice(stream, _TEXTS_AT_ONCE)):
            scores = model.score(batch)
            rows = finite(scores.probabilities, model.profile.name).tolist()
            unread = [None] * len(batch) if scores.unread is None else scores.unread.tolist()
            for label, row, share in zip(scores.named(), rows, unread, strict=True):
                yield Prediction(label, dict(zip(scores.labels, row, strict=True)), share)
            advance(len(batch))
