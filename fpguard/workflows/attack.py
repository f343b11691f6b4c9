"""Rewrite a file of texts towards each other author of the attacker's corpus."""

import logging
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

from fpguard.attack.builders import spelled_like
from fpguard.attack.methods import AttackSettings, build_rewriters
from fpguard.attack.runner import Shard, check_corpus, rewrite_texts
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath, files_in, own_folder, refuse_overwriting
from fpguard.corpus.quality import usable
from fpguard.corpus.reading import Columns, TextSource, read_texts
from fpguard.corpus.records import Rewrite, authors_of
from fpguard.corpus.writing import require_jsonl, write_rewrites


def run_attack(
    texts: TextSource,
    corpus: TextSource,
    out: StrPath,
    settings: AttackSettings | None = None,
    *,
    columns: Columns | None = None,
    shard: Shard | None = None,
) -> list[Rewrite]:
    """Write one row to `out` for each text, method, other author and round, in that order.

    Until `out` is complete, finished work waits in a hidden folder beside it, and the same call resumes.
    """
    settings, out = settings or AttackSettings(), Path(out)
    require_jsonl(out)
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file to write.")
    named = [settings.surrogate, settings.model, settings.teacher.get("bank")]
    refuse_overwriting(out, files_in([texts, corpus, named]))

    known, _dropped = usable(read_texts(corpus, columns))
    targets = authors_of(known)
    given = read_texts(texts, columns)
    sources = spelled_like(targets, (text.author for text in given))
    check_corpus(known, ())
    if strangers := sorted(set(sources) - set(targets)):
        logging.getLogger(__name__).warning(
            "The attacker's corpus has no text by %s, whose texts are rewritten towards all of %s.",
            ", ".join(strangers),
            ", ".join(targets),
        )
    originals = [replace(text, author=source) for text, source in zip(given, sources, strict=True)]
    rewriters = build_rewriters(settings, known)

    with own_folder(out.with_name(f".{out.name}.parts"), "rewrites") as folder:
        by_method = [
            rewrite_texts(rewriter, originals, targets, folder=folder, rounds=settings.rounds, shard=shard)
            for rewriter in rewriters
        ]
        # A text's rows stay together, so that shards join up to the unsharded file.
        remaining = [iter(rows) for rows in by_method]
        rewrites = [
            row
            for text in (shard.of(originals) if shard else originals)
            for rows in remaining
            for row in islice(rows, len(set(targets) - {text.author}) * settings.rounds)
        ]
        write_rewrites(folder / "all.jsonl", rewrites)  # so that a kill leaves no draft beside `out`
        (folder / "all.jsonl").replace(out)
        # These go first: a kill must not leave them in a folder that has lost fpguard's mark.
        for chunk in folder.glob("*.json"):
            chunk.unlink()
    shutil.rmtree(folder)
    return rewrites
