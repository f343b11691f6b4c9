"""`fpguard attack run`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpguard.cli import attack_options as attack
from fpguard.cli import options
from fpguard.cli.flags import with_options

if TYPE_CHECKING:
    from fpguard.corpus.columns import Columns
    from fpguard.corpus.records import Rewrite

commands = typer.Typer(no_args_is_help=True)


@commands.command()
@with_options(flags=attack.attack_flags, columns=options.columns)
def run(
    texts: Annotated[Path, typer.Argument(help="The texts to rewrite.")],
    corpus: Annotated[
        list[Path], typer.Option(help="The attacker's own texts, whose authors are the targets. Repeatable.")
    ],
    out: Annotated[Path, typer.Option(help="The JSONL file to write.")],
    *,
    flags: attack.Flags,
    seed: attack.Seed = None,
    assignments: attack.Set = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Do only part I of N, from 1.")] = None,
    columns: "Columns",
) -> None:
    """Rewrite each text towards each other author. The same command resumes an interrupted run."""
    from fpguard.attack.runner import Shard
    from fpguard.workflows.attack import run_attack

    settings = attack.attack_settings(assignments, {**flags, "seed": seed})
    part = None if shard is None else Shard.parse(shard)
    _show(run_attack(texts, corpus, out, settings, columns=columns, shard=part), out)


def _show(rewrites: Sequence["Rewrite"], out: Path) -> None:
    from fpguard.cli.terminal import say, show_table

    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rewrites:
        outcome = "unchanged" if row.text == row.original else "rewritten"
        outcomes[row.attack][f"failed: {row.failure}" if row.failure else outcome] += 1
    say(f"Wrote {len(rewrites):,} rows to {out}. To score them, give it to `audit` as --rewrites.")
    rows = [(name, *count) for name, counts in outcomes.items() for count in counts.most_common()]
    if rows:
        show_table(("Attack", "Outcome", "Rows"), rows)
