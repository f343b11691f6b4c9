"""A gate's policy file: its limits, its baseline and the audit to run."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from fpguard.audit.policy import Limits
from fpguard.base.files import StrPath
from fpguard.workflows.audit_inputs import AuditSettings, as_list

Paths = Annotated[tuple[Path, ...], BeforeValidator(as_list)]

# Settings that name a local file or else something remote, such as a hub id.
_MAYBE_PATHS = {"attributors", "surrogate", "model", "faithfulness_model", "adapter"}
_PATHS = {"baseline", "texts", "corpus", "rewrites", "documents", "out", "tokenizer", "bank"}


class AuditJob(AuditSettings):
    """A policy's `[audit]` table."""

    attributors: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)]
    texts: Annotated[Paths, Field(min_length=1)]
    out: Path
    corpus: Paths = ()
    rewrites: Paths = ()
    documents: Paths = ()


class Policy(Limits):
    baseline: Path | None = None
    audit: AuditJob | None = None

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Paths in the file are relative to the file."""
        values = cls.from_toml(path).model_dump(mode="json", exclude_unset=True)
        return cls.parse(_anchored(values, Path(path).parent), str(path))


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    if isinstance(value, dict) and key != "label_map":
        return {name: _anchored(item, folder, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchored(item, folder, key) for item in value]
    if isinstance(value, str) and key in _PATHS | _MAYBE_PATHS:
        file = value.rpartition(":")[0] if ".py:" in value else value
        # One that exists only beside the shell is anchored too, and fails rather than load another model.
        if key in _PATHS or (folder / file).exists() or Path(file).exists():
            return str(folder / value)
    return value
