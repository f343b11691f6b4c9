"""Text as a reader sees it, for the scorers that hand it to a model."""

from fpguard.models.cleaning import cleaned


def visible(text: str) -> str:
    """Without invisible characters and look-alike letters, which change no fact but would confuse a model."""
    return cleaned(text.encode(errors="ignore").decode())
