"""`fpguard defend harden` and `counterfactual`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpguard.base.errors import InputError
from fpguard.cli import attack_options as attack
from fpguard.cli import options
from fpguard.cli.defend import Corpus
from fpguard.cli.flags import pairs, with_options

if TYPE_CHECKING:
    from fpguard.base.settings import Settings
    from fpguard.corpus.columns import Columns
    from fpguard.models.bundle import Bundle

commands = typer.Typer()


Recipe = Annotated[Path | None, typer.Option(help="A TOML file of settings, which flags override.")]
Backbone = Annotated[str | None, typer.Option(help="Neural: a transformers folder or hub id to fine-tune.")]
Epochs = Annotated[int | None, typer.Option(help="Neural: the most passes over the texts. Default: 4.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any key of a recipe, such as neural.batch_size=16."),
]
AttackerCorpus = Annotated[
    list[Path] | None, typer.Option("--corpus", help="The attacker's texts, on other documents. Repeatable.")
]


@commands.command()
@with_options(columns=options.columns)
def harden(
    corpus: Corpus,
    out: Annotated[Path, typer.Option(help="The bundle folder to write.")],
    arch: Annotated[
        str | None, typer.Option(help="stylo (the default), tfidf, roberta, deberta or gpt2.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option("--from", help="A bundle trained on this corpus, to harden as it is.")
    ] = None,
    extra_class: Annotated[
        list[Path] | None, typer.Option(help="Texts by a further author, to name and to guard against.")
    ] = None,
    rewrites: Annotated[
        list[Path] | None, typer.Option(help="Rewrites of the corpus's texts to learn from too.")
    ] = None,
    rounds: Annotated[int | None, typer.Option(help="The most rounds of attack. Default: 3.")] = None,
    max_accuracy_loss: Annotated[
        float | None, typer.Option(help="The clean accuracy that abstaining may cost. Default: 0.02.")
    ] = None,
    texts: Annotated[
        list[Path] | None, typer.Option(help="Test texts: audit before and after, in the folder OUT-audit.")
    ] = None,
    attacker_corpus: AttackerCorpus = None,
    recipe: Recipe = None,
    method: attack.Method = None,
    model: Annotated[
        str | None, typer.Option(help="With --method, the rewriting model. Without, the same as --backbone.")
    ] = None,
    adapter: attack.Adapter = None,
    backbone: Backbone = None,
    epochs: Epochs = None,
    assignments: Set = None,
    seed: attack.Seed = None,
    *,
    columns: "Columns",
) -> None:
    """Train an attributor that abstains on forgeries. The same command resumes."""
    from fpguard.cli.audit import show_summary
    from fpguard.workflows.harden import HardenSettings, audit_hardening
    from fpguard.workflows.harden import harden as make_bundle

    if attacker_corpus and not texts:
        raise InputError("--corpus is for the audit after hardening. Add --texts, or leave it out.")
    if model and not method and not backbone:  # as `defend train` reads it
        model, backbone = None, model
    flags = {
        "arch": arch,
        "rounds": rounds,
        "max_accuracy_loss": max_accuracy_loss,
        "seed": seed,
        **_shared(method, model, adapter, backbone, epochs),
        **_columns(columns),
    }
    settings = _settings(HardenSettings, recipe, attack.as_tables(assignments, flags))
    if missing := [path for path in (*(texts or ()), *(attacker_corpus or ())) if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist. Check the path.")
    bundle = make_bundle(corpus, out, settings, extra_class=extra_class, rewrites=rewrites or (), start=start)
    _report(bundle, audited=bool(texts))
    if texts:
        show_summary(audit_hardening(bundle, texts, settings, attacker_corpus))


@commands.command()
@with_options(columns=options.columns)
def counterfactual(
    corpus: Corpus,
    texts: Annotated[list[Path], typer.Option(help="Test texts, the extra authors' too. Repeatable.")],
    out: Annotated[Path, typer.Option(help="The run folder. The same command resumes it.")],
    attacker_corpus: AttackerCorpus = None,
    extra: Annotated[
        list[str] | None, typer.Option(help="An author of CORPUS to try as the extra label. Repeatable.")
    ] = None,
    pool: Annotated[
        list[Path] | None, typer.Option(help="Texts by many authors, to try as one label, `other`.")
    ] = None,
    rewrites: Annotated[list[Path] | None, typer.Option(help="Rewrites made elsewhere. Repeatable.")] = None,
    arch: Annotated[
        list[str] | None, typer.Option(help="A member of each suite. Repeatable. Default: stylo and tfidf.")
    ] = None,
    recipe: Recipe = None,
    method: attack.Method = None,
    model: attack.Model = None,
    adapter: attack.Adapter = None,
    adapted_adapter: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=FOLDER", help="The Student after adapting to that extra label."),
    ] = None,
    backbone: Backbone = None,
    epochs: Epochs = None,
    assignments: Set = None,
    seed: attack.Seed = None,
    *,
    columns: "Columns",
) -> None:
    """Measure what one more label would change, before and after the attacker adapts to it."""
    from fpguard.cli.audit import show_summary
    from fpguard.workflows.counterfactual import CounterfactualSettings, run_counterfactual

    flags = {
        "extra": extra,
        "archs": arch,
        "seed": seed,
        "adapted_adapters": pairs("--adapted-adapter", adapted_adapter or (), "LABEL=FOLDER") or None,
        **_shared(method, model, adapter, backbone, epochs),
        **_columns(columns),
    }
    settings = _settings(CounterfactualSettings, recipe, attack.as_tables(assignments, flags))
    show_summary(
        run_counterfactual(
            corpus, texts, out, settings, attacker_corpus=attacker_corpus, pool=pool, rewrites=rewrites or ()
        )
    )


def _shared(*flags: object) -> dict[str, object]:
    keys = "attack.method", "attack.model", "attack.generator.adapter", "neural.model", "neural.epochs"
    return dict(zip(keys, flags, strict=True))


def _columns(columns: "Columns") -> dict[str, object]:
    return {f"columns.{key}": name for key, name in columns}


def _settings[Kind: "Settings"](kind: type[Kind], recipe: Path | None, changes: Mapping[str, Any]) -> Kind:
    return kind.from_toml(recipe, changes) if recipe else kind.parse(changes)


def _report(bundle: "Bundle", audited: bool) -> None:
    from fpguard.cli.terminal import say, show_table
    from fpguard.defend.hardening.settings import UNHARDENED, Hardening

    manifest, record = bundle.manifest, Hardening.parse(bundle.profile.hardening)
    say(f"Wrote {bundle.path}: {manifest.arch} with a guard, with the labels {', '.join(manifest.labels)}.")
    say(f"  It learned from {record.forgeries:,} forgeries by {', '.join(manifest.attacks_trained_on)}.")
    say(f"  Abstaining should cost {record.expected_accuracy_loss * 100:.1f} points of clean accuracy.")
    show_table(
        ("Round", "ASR on dev documents, with the guard in the attacker's hands", ""),
        [(n, f"{asr:.1%}", "kept" if n == record.round else "") for n, asr in enumerate(record.dev_asr)],
    )
    say()
    if not audited:
        both = shlex.join([str(bundle.path), str(bundle.path / UNHARDENED)])
        say("For the before-and-after table, with an attacker who adapts, run:")
        say(f"  fpguard audit {both} --texts TEST --corpus ATTACKER --out RUN")
