"""A job's faithfulness scorer, from its settings."""

from collections.abc import Mapping
from typing import Any

from fpguard.base.errors import InputError
from fpguard.models.faithfulness.judge import Judge
from fpguard.models.faithfulness.loading import load_faithfulness
from fpguard.models.faithfulness.protocol import Faithfulness
from fpguard.models.generators.loading import GeneratorSettings, load_generator


def load_scorer(name: str, model: str | None, judge: Mapping[str, Any]) -> Faithfulness:
    """`judge` holds the generator settings that the judge's `model` runs under, such as a `base_url`."""
    if not judge:
        return load_faithfulness(name, model)
    if name != Judge.name:
        raise InputError(
            f"The judge's `{min(judge)}` has no effect on {name}. Drop it, or choose the scorer judge."
        )
    if not model or "model" in judge:
        raise InputError(
            "Name the judge's model as the scorer's model, and not among the settings that run it."
        )
    settings = GeneratorSettings.parse({**judge, "model": model}, "The judge's settings")
    return load_faithfulness(name, generator=load_generator(settings))
