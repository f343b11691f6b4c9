"""`fpguard tui`."""

import platform
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpguard.base.errors import InputError
from fpguard.cli import attributor_options
from fpguard.cli.flags import with_options

if TYPE_CHECKING:
    from fpguard.models.external.options import LoadOptions

commands = typer.Typer()


@commands.command()
@with_options(load=attributor_options.load_options)
def tui(
    run: Annotated[Path | None, typer.Argument(help="A finished audit. Default: list those nearby.")] = None,
    max_asr: Annotated[
        float | None, typer.Option(help="The gate's limit, as a fraction. Default: 0.1.")
    ] = None,
    policy: Annotated[Path | None, typer.Option(help="A TOML file of limits for the gate.")] = None,
    attributor: Annotated[
        str | None,
        typer.Option(
            help=f"The one to work with. Default: the run's own, if nearby. {attributor_options.KINDS}"
        ),
    ] = None,
    *,
    load: "LoadOptions",
) -> None:
    """Explore runs, probe an attributor and stress-test it, in the terminal."""
    if sys.version_info < (3, 14):
        raise InputError(f"The TUI requires Python 3.14, and this is {platform.python_version()}.")

    from fpguard.audit.policy import Limits
    from fpguard.tui.app import FpguardApp
    from fpguard.tui.launch import Launch

    if load.given() and attributor is None:
        raise InputError(
            f"The option `{min(load.given())}` describes an attributor. Name it with --attributor."
        )
    if missing := [path for path in (run, policy) if path and not path.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    Limits.parse({"max_asr": max_asr}, "Limit")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The TUI needs a terminal. Without one, use `fpguard report RUN`.")
    app = FpguardApp(Launch(run, max_asr, policy, attributor, load))
    app.run()
    raise typer.Exit(2 if app.return_code else 0)  # 1 is kept for a failed gate
