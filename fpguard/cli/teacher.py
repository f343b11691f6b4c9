"""`fpguard attack bank`, `select` and `pairs`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fpguard.cli import attack_options as attack
from fpguard.cli import flags, options
from fpguard.cli.flags import with_options

if TYPE_CHECKING:
    from fpguard.corpus.columns import Columns
    from fpguard.workflows.teacher import Rescoring

commands = typer.Typer()


@with_options(columns=options.columns)
def _rescoring(
    surrogate: Annotated[
        str | None, typer.Option(help="A local attributor to rescore with. Default: saved margins.")
    ] = None,
    corpus: Annotated[
        list[Path] | None, typer.Option(help="Rescore with a surrogate trained on this. Repeatable.")
    ] = None,
    faithfulness: Annotated[
        str | None, typer.Option(help="Drop the candidates that this scorer finds unfaithful.")
    ] = None,
    faithfulness_model: options.FaithfulnessModel = None,
    judge: options.Judge = None,
    seed: attack.Seed = None,
    *,
    columns: "Columns",
) -> "Rescoring":
    from fpguard.workflows.teacher import Rescoring

    return Rescoring(
        surrogate=surrogate,
        corpus=tuple(corpus or ()),
        columns=columns,
        faithfulness=faithfulness,
        faithfulness_model=faithfulness_model,
        judge=flags.pairs("--judge", judge or ()),
        seed=seed or 0,
    )


@commands.command()
@with_options(models=attack.model_flags, columns=options.columns)
def bank(
    corpus: Annotated[list[Path], typer.Argument(help="The attacker's own texts.")],
    out: Annotated[Path, typer.Option(help="The JSON file to write.")],
    *,
    models: attack.Flags,
    seed: attack.Seed = None,
    assignments: attack.Set = None,
    columns: "Columns",
) -> None:
    """Build the Teacher's operator bank, to read, edit or reuse with --bank."""
    from fpguard.cli.terminal import say, show_table
    from fpguard.workflows.teacher import make_bank

    settings = attack.attack_settings(assignments, {"method": "teacher", **models, "seed": seed})
    paths = make_bank(corpus, out, settings, columns=columns).paths
    say(f"Wrote {out}.")
    show_table(
        ("Source", "Target", "Worded by", "Kept", "Rejected", "First operator"),
        [
            (
                p.source,
                p.target,
                p.wording,
                len(p.operators),
                len(p.rejected),
                p.operators[0].instruction if p.operators else "",
            )
            for p in paths
        ],
    )


@commands.command()
@with_options(rescoring=_rescoring)
def select(
    rewrites: Annotated[Path, typer.Argument(help="A file from `attack run --method teacher`.")],
    out: Annotated[Path, typer.Option(help="The JSONL file to write.")],
    rule: Annotated[
        Literal["best", "first", "random"], typer.Option(help="Which candidate to take.")
    ] = "best",
    name: Annotated[str | None, typer.Option(help="Rename the attack, to audit it beside the first.")] = None,
    *,
    rescoring: "Rescoring",
) -> None:
    """Choose again among the Teacher's saved candidates, without generating."""
    from fpguard.cli.terminal import say
    from fpguard.workflows.teacher import reselect

    rows = reselect(rewrites, out, rule, rescoring, name)
    say(f"Wrote {len(rows):,} rows to {out}; {sum(row.text is None for row in rows):,} have no candidate.")


@commands.command()
@with_options(rescoring=_rescoring)
def pairs(
    rewrites: Annotated[list[Path], typer.Argument(help="Files from `attack run`, by any methods.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    *,
    rescoring: "Rescoring",
) -> None:
    """Make SFT and DPO data from saved candidates, split by document."""
    from fpguard.cli.terminal import say, show_table
    from fpguard.workflows.teacher import make_pairs

    data = make_pairs(rewrites, out, rescoring)
    say(
        f"Wrote {out}. {data.without_candidate:,} requests had no usable candidate, and "
        f"{data.without_pair:,} more had no two that differ in margin."
    )
    show_table(("File", "Rows"), [(f"{name}.jsonl", len(rows)) for name, rows in data.rows.items()])
