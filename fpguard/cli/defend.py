"""`fpguard defend train`, `suite` and `export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpguard.base.errors import InputError
from fpguard.cli import attributor_options, options
from fpguard.cli.flags import given, with_options

if TYPE_CHECKING:
    from fpguard.corpus.columns import Columns
    from fpguard.models.bundle import Bundle
    from fpguard.models.neural.settings import NeuralSettings

commands = typer.Typer(no_args_is_help=True)

_ARCHS = "stylo, tfidf, roberta, deberta or gpt2"

Corpus = Annotated[list[Path], typer.Argument(help="Tables of texts with their authors.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides which documents are held out.")]


def _tuning(
    epochs: Annotated[
        int | None, typer.Option(help="Neural: the most passes over the texts. Default: 4.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="Neural: texts a step, over all processes. Default: 8.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="Neural: the peak rate. Default: 5e-5, or 1.5e-4 for gpt2.")
    ] = None,
    frozen_layers: Annotated[
        float | None,
        typer.Option(help="Neural: the share of the lowest layers left as they are. Default: 1/3."),
    ] = None,
) -> dict[str, Any]:
    return given(
        epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, frozen_layers=frozen_layers
    )


@commands.command()
@with_options(tuning=_tuning, columns=options.columns)
def train(
    corpus: Corpus,
    out: Annotated[Path, typer.Option(help="The bundle folder to write.")],
    arch: Annotated[str | None, typer.Option(help=f"{_ARCHS}. Default: stylo.")] = None,
    model: Annotated[
        str | None, typer.Option(help="Fine-tune this backbone: a transformers folder or hub id.")
    ] = None,
    seed: Seed = 0,
    *,
    tuning: dict[str, Any],
    columns: "Columns",
) -> None:
    """Train an attributor and save it as a bundle. The same command resumes a neural run."""
    from fpguard.defend.train import train_attributor

    neural = _neural(model=model, **tuning)
    arch = arch or ("auto" if model else "stylo")  # a backbone's config names its architecture
    _report([train_attributor(corpus, out, arch, columns=columns, seed=seed, neural=neural)])


@commands.command()
@with_options(tuning=_tuning, columns=options.columns)
def suite(
    corpus: Corpus,
    out: Annotated[Path, typer.Option(help="The folder to hold the bundles.")],
    arch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ARCH[=BACKBONE]",
            help=f"A member: {_ARCHS}. Repeat for each. Default: roberta, deberta, gpt2, tfidf.",
        ),
    ] = None,
    pooled: Annotated[
        bool, typer.Option("--pooled", help="Train on all domains together, not on each.")
    ] = False,
    seed: Seed = 0,
    *,
    tuning: dict[str, Any],
    columns: "Columns",
) -> None:
    """Train the paper's four evaluators for each domain. The same command resumes."""
    from fpguard.defend.suite import PAPER_SUITE, train_suite
    from fpguard.models.neural.settings import BACKBONES

    members = {}
    for name, _, backbone in (member.partition("=") for member in arch or PAPER_SUITE):
        if name in members:
            raise InputError(f"`--arch {name}` is given twice. A suite has one member of each architecture.")
        members[name] = _neural(model=backbone or None, **(tuning if name in BACKBONES else {}))
    if _neural(**tuning) and not members.keys() & BACKBONES.keys():
        raise InputError(
            "The suite has no neural member, so epochs and the like do not apply. Leave them out."
        )
    _report(train_suite(corpus, out, members, pooled=pooled, columns=columns, seed=seed))


@commands.command()
def export(
    model: Annotated[
        str, typer.Argument(help="A bundle's checkpoint folder, a transformers folder or a hub id.")
    ],
    texts: Annotated[Path, typer.Option(help="Real texts to measure parity on. They need no labels.")],
    out: Annotated[Path, typer.Option(help="The bundle folder to write.")],
    precision: Annotated[
        str | None, typer.Option(help="int8, rescored, mixed or float32. Default: the fastest that agrees.")
    ] = None,
    labels: attributor_options.Labels = None,
    text_column: options.TextColumn = None,
) -> None:
    """Convert a transformers classifier to a bundle, which runs without torch."""
    from fpguard.corpus.reading import stream_texts
    from fpguard.defend.export import export_model

    names = attributor_options.load_options(labels).labels
    rows = stream_texts(texts, options.columns(text_column))
    _report([export_model(model, rows, out, labels=names, precision=precision)])


def _neural(**values: Any) -> "NeuralSettings | None":
    from fpguard.models.neural.settings import NeuralSettings

    values = given(**values)
    return NeuralSettings.parse(values, "Training options") if values else None


def _report(bundles: Sequence["Bundle"]) -> None:
    from fpguard.cli.terminal import say
    from fpguard.defend.export_parity import Parity
    from fpguard.models.neural.team import is_leader

    for bundle in bundles if is_leader() else ():
        manifest, details = bundle.manifest, bundle.manifest.details
        say(f"Wrote {bundle.path}: {manifest.arch}, with the labels {', '.join(manifest.labels)}.")
        if "held_out_accuracy" in details:
            say(f"  Accuracy on held-out documents: {details['held_out_accuracy']:.1%}.")
        if "precision" in details:
            say(f"  Precision: {details['precision']}. {Parity(**details['parity'])}.")
