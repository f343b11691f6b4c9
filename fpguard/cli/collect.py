"""`fpguard corpus collect`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpguard.base.errors import InputError
from fpguard.cli.flags import given

if TYPE_CHECKING:
    from fpguard.workflows.collect import Collected

commands = typer.Typer(no_args_is_help=True)

_MODEL = "A hub id, folder or served name, with the author label to give it. Repeat it for each author."
_BARE = "An author that gets the document without the prompt, as BART needs. Repeatable."


@commands.command()
def collect(
    documents: Annotated[Path, typer.Argument(help="A table with `doc_id` and `document`, or a folder.")],
    model: Annotated[list[str], typer.Option(metavar="[LABEL=]MODEL", help=_MODEL)],
    out: Annotated[Path, typer.Option(help="The corpus to write, as JSONL.")],
    prompt: Annotated[str | None, typer.Option(help="The request, with {document} in it.")] = None,
    bare: Annotated[list[str] | None, typer.Option(metavar="LABEL", help=_BARE)] = None,
    max_tokens: Annotated[int | None, typer.Option(help="A longer answer fails. Default: 256.")] = None,
    temperature: Annotated[float | None, typer.Option(help="Default: 0, which is greedy.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds sampling. Default: 0.")] = None,
    backend: Annotated[str | None, typer.Option(help="transformers (the default), vllm or openai.")] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible server's address.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Answers in progress at once.")] = None,
) -> None:
    """Have models summarise your documents. Run it again to resume."""
    from fpguard.models.generators.settings import GeneratorSettings
    from fpguard.workflows.collect import CollectSettings, collect_corpus

    engine = given(backend=backend, base_url=base_url, batch_size=batch_size)
    authors = {}
    for spec in model:
        label, equals, name = spec.partition("=")
        if not equals:
            label, name = Path(spec).name, spec
        if label in authors:
            raise InputError(f"Two models have the label {label}. Write --model LABEL=MODEL for each.")
        authors[label] = GeneratorSettings.parse({"model": name, **engine}, f"--model {spec}")
    options = given(prompt=prompt, bare=bare, max_tokens=max_tokens, temperature=temperature, seed=seed)
    _show(collect_corpus(documents, authors, out, CollectSettings.parse(options)), list(authors), out)


def _show(collected: "Collected", authors: list[str], out: Path) -> None:
    from fpguard.cli.terminal import say, show_table

    say(f"Wrote {len(collected.texts):,} texts to {out}.")
    if collected.failures:
        say(f"{len(collected.failures):,} requests failed. They are listed in {collected.failures_file}.")
    written = Counter(text.author for text in collected.texts)
    rows = []
    for author in authors:
        failed = Counter(row.failure for row in collected.failures if row.author == author)
        rows.append([author, written[author], ", ".join(f"{n} {kind}" for kind, n in failed.items()) or "0"])
    show_table(["Author", "Texts", "Failed"], rows)
