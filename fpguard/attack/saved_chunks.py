"""Requests answered in chunks, each of which is saved, so that a killed attack resumes."""

import json
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import Any

from fpguard.attack.rewriter import Proposal, Request, Rewriter
from fpguard.base.errors import InputError
from fpguard.base.files import hash_value, write_json
from fpguard.base.parallel import spread

FORMAT_VERSION = 1

Chunk = Sequence[Request]


def answers_to(
    rewriter: Rewriter, chunks: Sequence[Chunk], folder: Path
) -> Generator[Mapping[Request, Proposal], None, None]:
    """Each chunk's proposals, as soon as they are in `folder`."""
    identity, missing = rewriter.identity, {}
    for chunk in chunks:
        path = folder / f"{hash_value([FORMAT_VERSION, identity, [*map(astuple, chunk)]])}.json"
        if path.exists():
            yield _read(path, chunk)
        else:
            missing[path] = chunk
    rewrite, paths, work = partial(_proposals, rewriter), list(missing), list(missing.values())
    portable = getattr(rewriter, "portable", False)
    made = spread(rewrite, work) if portable else ((n, rewrite(chunk)) for n, chunk in enumerate(work))
    with closing(made):
        for place, proposals in made:
            write_json(paths[place], {"format_version": FORMAT_VERSION, "proposals": proposals})
            # Fresh answers are read back too, so that a resumed run cannot differ from an unbroken one.
            yield _read(paths[place], work[place])


def _proposals(rewriter: Rewriter, chunk: Chunk) -> list[dict[str, Any]]:
    return [asdict(_settled(proposal)) for _, proposal in zip(chunk, rewriter.rewrite(chunk), strict=True)]


def _settled(proposal: Proposal) -> Proposal:
    """Either a text, or the reason why there is none."""
    if proposal.failure or not (proposal.text or "").strip():
        return Proposal(None, proposal.failure or "empty", dict(proposal.details))
    return Proposal(proposal.text, None, dict(proposal.details))


def _read(path: Path, chunk: Chunk) -> dict[Request, Proposal]:
    try:
        rows = json.loads(path.read_bytes())["proposals"]
        return {request: Proposal(**row) for request, row in zip(chunk, rows, strict=True)}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Delete it, and run the command again.") from None
