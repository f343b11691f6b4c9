"""`fpguard corpus check`, `split`, `fetch` and `build`."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpguard.base.errors import InputError
from fpguard.cli import options
from fpguard.cli.flags import with_options

if TYPE_CHECKING:
    from fpguard.corpus.check import CorpusCheck
    from fpguard.corpus.columns import Columns
    from fpguard.corpus.records import Text

commands = typer.Typer(no_args_is_help=True)

Corpus = Annotated[list[Path], typer.Argument(help="Tables of texts, or folders of .txt files.")]

_DEFAULT_PARTS = ("attacker=0.4", "defender=0.4", "test=0.2")


@commands.command()
@with_options(columns=options.columns)
def check(
    corpus: Corpus,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    *,
    columns: "Columns",
) -> None:
    """Show counts, duplicates, placeholders and cheap giveaways."""
    from fpguard.corpus.check import check_corpus
    from fpguard.corpus.reading import read_texts

    found = check_corpus(read_texts(corpus, columns))
    if as_json:
        print(json.dumps(asdict(found), indent=2))
    else:
        _show_check(found)


@commands.command()
@with_options(columns=options.columns)
def split(
    corpus: Corpus,
    out: Annotated[Path, typer.Option(help="The folder for the parts, each NAME.jsonl.")],
    part: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SHARE", help=f"Once for each part. Default: {' '.join(_DEFAULT_PARTS)}."),
    ] = None,
    documents: Annotated[
        Path | None, typer.Option(help="The documents and their groups. Each is saved with its texts.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives another split.")] = 0,
    *,
    columns: "Columns",
) -> None:
    """Split by document, keeping near-duplicates together."""
    from fpguard.corpus.reading import attach_documents, read_documents, read_texts
    from fpguard.corpus.split import split_texts
    from fpguard.corpus.writing import write_parts

    shares = _shares(part or _DEFAULT_PARTS)
    texts = read_texts(corpus, columns)
    sources = read_documents(documents) if documents else []
    parts = split_texts(attach_documents(texts, sources) if sources else texts, shares, seed, sources)
    _show_files(write_parts(out, parts, inputs=[*corpus, documents] if documents else corpus))


@commands.command()
def fetch(
    models: Annotated[list[str] | None, typer.Argument(help="Each as [LABEL=][COMPANY/]MODEL.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="A .jsonl file, or a folder for attacker, defender and test parts.")
    ] = None,
    domain: Annotated[str | None, typer.Option(help="Only news, or only wiki.")] = None,
    benchmark: Annotated[
        list[str] | None,
        typer.Option(help="In place of models, rebuild news, news/fifth, news/others or wiki. Repeatable."),
    ] = None,
    list_them: Annotated[bool, typer.Option("--list", help="List the models, and fetch none.")] = False,
    base_url: Annotated[
        str | None, typer.Option(help="A mirror of the repository, in place of GitHub.")
    ] = None,
) -> None:
    """Download frontier models' summaries from Vectara's public leaderboard."""
    from fpguard.cli.terminal import say
    from fpguard.corpus import leaderboard, writing

    if list_them and not (models or out or domain or benchmark):
        say("\n".join(leaderboard.list_models(base_url)))
    elif benchmark and out and not (models or domain or list_them):
        _show_files(leaderboard.fetch_benchmark(benchmark, out, base_url))
    elif not (models and out) or benchmark or list_them:
        raise InputError("Give one of: MODEL... --out PATH [--domain D]; --benchmark NAME --out DIR; --list.")
    elif out.suffix[1:].isalpha() and not out.is_dir():
        writing.require_jsonl(out)
        texts = leaderboard.fetch_texts(models, domain, base_url)
        writing.write_texts(out, texts)
        _show_files({out: texts})
    else:
        texts = leaderboard.fetch_texts(models, domain, base_url)
        _show_files(writing.write_parts(out, leaderboard.published_parts(texts)))


@commands.command()
def build(
    recipe: Annotated[Path, typer.Argument(help="Data sets and authors, such as attack/paper-corpus.toml.")],
    out: Annotated[Path, typer.Option(help="The folder for the corpus. The same command resumes it.")],
    extra: Annotated[bool, typer.Option(help="Whether to collect the recipe's extra authors.")] = True,
) -> None:
    """Draw documents from the paper's public data sets, and have models summarise them."""
    from fpguard.workflows.public import build_corpus

    _show_files(build_corpus(recipe, out, extra=extra))


def _shares(parts: Sequence[str]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for part in parts:
        match = re.fullmatch(r"(\w[\w-]*)=(\d*\.?\d+)", part)
        if not match or match[1].lower() in map(str.lower, shares):
            raise InputError(f"--part {part}: give each part once, as a plain name and a share: test=0.2.")
        shares[match[1]] = float(match[2])
    if len(shares) < 2:
        raise InputError("Give --part for every part, such as --part train=0.8 --part test=0.2.")
    return shares


def _show_files(files: Mapping[Path, Sequence["Text"]]) -> None:
    from fpguard.cli.terminal import show_table

    show_table(
        ["File", "Texts", "Documents", "Authors"],
        [
            (path, len(texts), len({text.doc_id for text in texts}), len({text.author for text in texts}))
            for path, texts in files.items()
        ],
    )


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items())) or "none"


def _show_check(found: "CorpusCheck") -> None:
    from fpguard.cli.terminal import say, show_table

    say(
        f"{found.texts:,} usable texts by {len(found.authors)} authors, on {found.documents:,} documents.",
        "bold",
    )
    say(f"Rows that training and audits leave out: {_counted(found.unusable)}")
    say(f"Documents with a text by every author: {found.complete_documents:,}")
    say(f"Documents, with near-duplicates counted once: {found.distinct_documents:,}")
    say(f"Repeated texts: {found.duplicate_texts:,} ({found.texts_under_several_authors:,} across authors)")
    if found.domains:
        say(f"Texts by domain: {_counted(found.domains)}")
    show_table(
        ["Author", "Texts", "Documents", "Median words", "Left out"],
        [
            (name, a.texts, a.documents, a.median_words, _counted(a.unusable))
            for name, a in found.authors.items()
        ],
    )
    if found.giveaways:
        show_table(
            ["Habit", "Points to", "Their texts", "Others' texts", "Accuracy"],
            [
                (g.habit, g.author, f"{g.share:.0%}", f"{g.share_of_others:.0%}", f"{g.accuracy:.0%}")
                for g in found.giveaways
            ],
            "Giveaways: how well one habit alone tells an author from the rest (50% is chance)",
        )
    if found.warnings:
        say()
        say("\n".join(found.warnings), "yellow")
