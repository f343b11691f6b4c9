"""`fpguard audit` and `fpguard report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpguard.base.errors import InputError
from fpguard.cli import attack_options as attack
from fpguard.cli import attributor_options, options
from fpguard.cli.flags import pairs, with_options

if TYPE_CHECKING:
    from fpguard.audit.run import Run
    from fpguard.audit.summary import Summary
    from fpguard.corpus.columns import Columns
    from fpguard.models.external.options import LoadOptions

commands = typer.Typer(no_args_is_help=True)


@commands.command()
@with_options(flags=attack.attack_flags, load=attributor_options.load_options, columns=options.columns)
def audit(
    attributors: Annotated[list[str], typer.Argument(metavar="ATTRIBUTOR...", help=attributor_options.KINDS)],
    texts: Annotated[list[Path], typer.Option(help="Test texts, with their authors. Repeatable.")],
    out: Annotated[Path, typer.Option(help="The run folder. The same command resumes it.")],
    corpus: Annotated[
        list[Path] | None,
        typer.Option(help="The attacker's texts. With neither this nor --rewrites, it gets half of --texts."),
    ] = None,
    rewrites: Annotated[list[Path] | None, typer.Option(help="Rewrites made elsewhere. Repeatable.")] = None,
    documents: Annotated[
        list[Path] | None, typer.Option(help="Documents to judge faithfulness against. Repeatable.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(help="An author to forge. Repeatable. Default: all in the corpus.")
    ] = None,
    faithfulness: Annotated[str, typer.Option(help="facts, nli, alignscore, minicheck or judge.")] = "facts",
    faithfulness_model: options.FaithfulnessModel = None,
    judge: options.Judge = None,
    white_box_queries: Annotated[
        int | None,
        typer.Option(help="The white-box budget for each attributor. Default: 24,000 if linear, else 3,000."),
    ] = None,
    *,
    flags: attack.Flags,
    assignments: attack.Set = None,
    seed: attack.Seed = None,
    load: "LoadOptions",
    columns: "Columns",
) -> None:
    """Attack attributors, and report how often they are fooled."""
    from fpguard.workflows.audit import AuditSettings, run_audit

    own = attack.attack_settings(assignments, flags)
    settings = AuditSettings.parse(
        {
            "attack": own if own.model_fields_set else None,
            "targets": target or (),
            "faithfulness": faithfulness,
            "faithfulness_model": faithfulness_model,
            "judge": pairs("--judge", judge or ()),
            "white_box_queries": white_box_queries,
            "seed": seed or 0,
            "columns": columns,
            "load": load,
        },
        "Audit settings",
    )
    show_summary(
        run_audit(
            attributors,
            texts,
            out,
            settings,
            corpus=corpus,
            rewrites=rewrites or (),
            documents=documents or (),
        )
    )


@commands.command()
def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Finished audits, or pipelines.")],
    out: Annotated[Path | None, typer.Option(help="The page to write. Default: RUN/report.html.")] = None,
    texts: Annotated[bool, typer.Option(help="Whether the page may quote texts.")] = True,
    tables: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Instead, write the paper's tables here, as Markdown and CSV."),
    ] = None,
) -> None:
    """Rebuild a run's summary and report from its saved rows, or make the paper's tables."""
    from fpguard.audit.report import write_report, write_summary
    from fpguard.audit.run import Run
    from fpguard.cli.terminal import say
    from fpguard.workflows.tables import audits_in, write_tables

    if tables:
        if out or not texts:
            raise InputError(
                "--out and --no-texts are for the page, and the tables quote no text. Drop them."
            )
        page, *sheets = write_tables(runs, tables)
        say(f"Wrote {page}, and {len(sheets)} CSV files beside it.")
        return
    audits = [audit for run in runs for audit in audits_in(run)]
    if out and len(audits) > 1:
        raise InputError(f"--out takes the page of one audit. Name one of: {', '.join(map(str, audits))}.")
    for opened in map(Run.open, audits):
        page = write_report(opened, out, texts=texts)
        if out is None:
            write_summary(opened)
        show_summary(opened, page)


def show_summary(run: "Run", page: Path | None = None) -> None:
    from fpguard.audit.run import REPORT
    from fpguard.audit.wording import headline, mean_name, percent, unread_texts, weak_search, with_interval
    from fpguard.cli.terminal import say, show_table

    summary = run.summary
    say(headline(summary), "bold")
    if warning := weak_search(summary):
        say(warning, "yellow")
    show_table(
        ("Attack", "Success (ASR)", "No rewrite", "Evasion", "Faithful ASR", "Failed"),
        [
            (
                name,
                with_interval(figures.asr),
                *(percent(rate.value) for rate in (figures.no_rewrite_asr, figures.source_evasion)),
                percent(figures.faithful_asr.value),
                percent(figures.failed_share),
            )
            for name, figures in summary.attacks.items()
        ],
    )
    worst = {name: figures.asr for name, figures in summary.worst_case.evaluators.items()}
    white_box = {name: figures.asr for name, figures in summary.white_box.items()}
    show_table(
        ("Attributor", "Clean accuracy", "Worst-case ASR", "White-box ASR"),
        [
            (name, *map(with_interval, (figures.clean_accuracy, worst.get(name), white_box.get(name))))
            for name, figures in summary.evaluators.items()
        ],
    )
    _show_defences(summary)
    say()
    if len(summary.evaluators) > 1:
        clean = f"Accuracy is {with_interval(summary.clean_accuracy)}, macro-F1 {percent(summary.macro_f1)}"
        say(f"Attack rows are the {mean_name(summary)} over attributors. {clean}.")
    for name, figures in summary.attacks.items():
        if rate := figures.asr_without_surrogate_arch:
            say(f"Without the surrogate's architecture, the ASR of {name} is {with_interval(rate)}.")
    for sentence in unread_texts(summary):
        say(sentence)
    scorer = summary.faithfulness_scorer.name
    say(f"{summary.texts} texts on {summary.documents} documents; 95% intervals; faithfulness by {scorer}.")
    say(f"Report: {page or run.folder / REPORT}")


def _show_defences(summary: "Summary") -> None:
    from fpguard.audit import defence_wording as wording
    from fpguard.cli.terminal import show_table

    for table in summary.hardening:
        header, *rows = wording.hardening_cells(table)
        show_table(header, rows, wording.hardening_verdict(table))
    for cells in (wording.suite_accuracy_cells, wording.suite_cells, wording.extra_source_cells):
        header, *rows = cells(summary.counterfactual)
        if rows:
            show_table(header, rows)
