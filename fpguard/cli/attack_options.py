"""The options that choose and tune an attack, shared by `attack run` and `audit`."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpguard.base.errors import InputError
from fpguard.cli.flags import with_options

if TYPE_CHECKING:
    from fpguard.attack.methods import AttackSettings

Method = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        metavar="NAME",
        help="edits (the default), unicode, teacher, student, zero-shot, augmented-zero-shot, five-shot, "
        "planner, dipper or tinystyler. Repeat it for several.",
    ),
]
Model = Annotated[
    str | None, typer.Option("--model", help="The rewriting model: a hub id, folder or served name.")
]
_Backend = Annotated[
    str | None, typer.Option("--backend", help="What runs it: transformers, vllm or openai.")
]
_BaseUrl = Annotated[str | None, typer.Option("--base-url", help="Its OpenAI-compatible server.")]
_Surrogate = Annotated[
    str | None,
    typer.Option("--surrogate", help="A local attributor to search against. Default: trained on --corpus."),
]
_Bank = Annotated[
    Path | None, typer.Option("--bank", help="The Teacher's operator bank. Default: built anew.")
]
Adapter = Annotated[
    Path | None, typer.Option("--adapter", help="The Student: a folder such as DIR/grpo/adapter.")
]
_Rounds = Annotated[
    int | None, typer.Option("--rounds", help="Chain each method on its own output. Default: 1.")
]
Seed = Annotated[int | None, typer.Option("--seed", help="Seeds every random choice. Default: 0.")]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Any other setting, such as teacher.examples=2. Repeatable."
    ),
]

Flags = dict[str, Any]  # by the key of the setting. One that is None was not given


def model_flags(
    model: Model = None, backend: _Backend = None, base_url: _BaseUrl = None, surrogate: _Surrogate = None
) -> Flags:
    return {
        "model": model,
        "generator.backend": backend,
        "generator.base_url": base_url,
        "surrogate": surrogate,
    }


@with_options(models=model_flags)
def attack_flags(
    method: Method = None,
    *,
    models: Flags,
    bank: _Bank = None,
    adapter: Adapter = None,
    rounds: _Rounds = None,
) -> Flags:
    return {"method": method, **models, "teacher.bank": bank, "generator.adapter": adapter, "rounds": rounds}


def attack_settings(assignments: Sequence[str] | None, flags: Flags) -> "AttackSettings":
    from fpguard.attack.methods import AttackSettings

    return AttackSettings.parse(as_tables(assignments, flags), "Attack settings")


def as_tables(assignments: Sequence[str] | None, flags: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Nested tables from each `--set`, and from each flag that was given."""
    given = [(key, value) for key, value in (flags or {}).items() if value is not None]
    values: dict[str, Any] = {}
    for key, value in [*given, *map(_assignment, assignments or ())]:
        *tables, name = key.split(".")
        table = values
        for part in tables:
            table = table.setdefault(part, {}) if isinstance(table, dict) else table
        if not isinstance(table, dict) or name in table:
            raise InputError(f"`{key}` is set twice. Keep one.")
        table[name] = str(value) if isinstance(value, Path) else value
    return values


def _assignment(spec: str) -> tuple[str, Any]:
    key, equals, value = spec.partition("=")
    if not equals:
        raise InputError(f"--set {spec} has no value. Write KEY=VALUE, such as teacher.examples=2.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value  # a bare word, which a shell would strip of its quotes anyway
