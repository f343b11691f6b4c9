"""The one family of errors that users see. Each message names the cause and the fix."""

from importlib.util import find_spec


class FpguardError(Exception):
    """A problem that the user can fix. Interfaces show the message, without a traceback."""


class InputError(FpguardError):
    """A file, option or setting is wrong."""


class ModelError(FpguardError):
    """A model could not be loaded, or its answers cannot be used."""


class MissingExtraError(FpguardError):
    """The job needs packages that the core install leaves out."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command unless all `modules`, which `extra` brings, are installed."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise MissingExtraError(
            f"This needs {' and '.join(missing)}, from the `{extra}` extra. In a clone of fpguard, run "
            f"`uv tool install --python 3.14 '.[{extra}]'`, or `pip install '.[{extra}]'` in your own "
            "Python 3.14 environment. docs/install.md has the form for a git URL."
        )
