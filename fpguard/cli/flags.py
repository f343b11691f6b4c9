"""What typer lacks: options that several commands share, and the refusal of those that would be ignored."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import typer
from typer.core import TyperCommand

from fpguard.base.errors import InputError


def with_options(**groups: Callable[..., object]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Each keyword names a parameter, and a function whose options take that parameter's place.

    The parameter gets what that function makes of them.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}
        options = [
            option.replace(kind=option.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for option in (members[name].values() if name in members else [own])
        ]

        @functools.wraps(command)
        def run(**values: Any) -> Any:
            taken = {name: {key: values.pop(key) for key in keys} for name, keys in members.items()}
            return command(**values, **{name: groups[name](**own) for name, own in taken.items()})

        run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
        run.__annotations__ = {option.name: option.annotation for option in options}
        return run

    return decorate


class _Strict(TyperCommand):
    """Refuses a second value, which would replace the first, and an empty one, as an unset variable gives."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, met = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(met).items():
            if count > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} is given {count} times, and takes one value. Keep one.")
            if "" in (value if isinstance(value := values.get(option.name), list | tuple) else [value]):
                ctx.fail(f"{option.opts[0]} is empty. Give it a value, or leave it out.")
        return super().parse_args(ctx, args)


def make_strict(group: typer.Typer) -> None:
    """Give every command under `group` those refusals."""
    for command in group.registered_commands:
        command.cls = _Strict
    for inner in group.registered_groups:
        assert inner.typer_instance
        make_strict(inner.typer_instance)


def pairs(flag: str, items: Iterable[str], form: str = "KEY=VALUE") -> dict[str, str]:
    """The values of a flag that is repeated, once for each key."""
    found: dict[str, str] = {}
    for item in items:
        key, _, value = map(str.strip, item.partition("="))
        if not (key and value):
            raise InputError(f"Write each `{flag}` as {form}, which `{item}` is not.")
        if key in found:
            raise InputError(f"`{flag}` sets `{key}` twice. Keep one.")
        found[key] = value
    return found


def given(**flags: Any) -> dict[str, Any]:
    """Those that the user gave, so that the library's defaults stand for the rest."""
    return {name: value for name, value in flags.items() if value is not None}
