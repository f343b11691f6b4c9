"""Settings objects that refuse unknown keys, with errors that say where and what."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from fpguard.base.decoding import read_lines
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], origin: str = "Settings") -> Self:
        """Validate what a user wrote. `origin` opens the error message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = "; ".join(_describe(problem) for problem in error.errors())
            raise InputError(f"{origin}: {problems}.") from None

    @classmethod
    def from_toml(cls, path: StrPath, changes: Mapping[str, Any] | None = None) -> Self:
        return cls.parse(overlaid(read_toml(path), changes or {}), str(path))


def read_toml(path: StrPath) -> dict[str, Any]:
    try:
        return tomllib.loads("".join(read_lines(Path(path))))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change inside a table leaves the table's other keys as they were."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlaid(base[key], value) if both_tables else value
    return merged


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"`{key}` is not a known key"
    message = str(problem["msg"]).removeprefix("Value error, ").rstrip(".")
    return f"`{key}`: {message}" if key else message
