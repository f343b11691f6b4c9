"""Frontier models' summaries, from Vectara's public hallucination leaderboard (Apache-2.0)."""

import difflib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from fpguard.base.errors import InputError
from fpguard.base.files import StrPath, cache_folder, hash_value, write_file
from fpguard.base.progress import step
from fpguard.corpus.benchmark import ARTICLES, DOMAINS, PARTS, RECIPES, domain_of, part_of
from fpguard.corpus.cells import as_text, label_key
from fpguard.corpus.records import Text
from fpguard.corpus.writing import write_parts

REPOSITORY = "vectara/hallucination-leaderboard"
COMMIT = "a9855b361317071af39e3607bd55b28d46b51979"

_FILES = f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}"
_TREE = f"https://api.github.com/repos/{REPOSITORY}/git/trees/{COMMIT}?recursive=1"
_FOLDER = "v1_dataset_archive/v1_dataset_output"
_MODEL = re.compile(r"\w[^/]*/\w[^/]*")
_ID_PREFIX = "vectara-"


def list_models(base_url: str | None = None) -> list[str]:
    """Each model as company/model. A mirror at `base_url` serves GitHub's tree listing as tree.json."""
    url = f"{base_url.rstrip('/')}/tree.json" if base_url else _TREE
    models = _load(url, _models_in)
    if models is None:
        raise InputError(f"There is no list of models at {url}. Name each one exactly, as company/model.")
    return models


def fetch_texts(models: Sequence[str], domain: str | None = None, base_url: str | None = None) -> list[Text]:
    """The summaries by `models`, each given as `[label=][company/]model`. Empty ones are left out."""
    if domain is not None and domain not in DOMAINS:
        raise InputError(f"The leaderboard has no domain {domain!r}. Choose {' or '.join(DOMAINS)}.")
    names = _labelled(models)
    summaries = {}
    with step("Fetching summaries", len(names)) as advance:
        for label, name in names.items():
            summaries[label] = _summaries(name, base_url)
            advance(1)
    return [
        Text(f"{_ID_PREFIX}{article:04d}", label, written[article], domain_of(article))
        for article in ARTICLES
        for label, written in summaries.items()
        if domain in (None, domain_of(article)) and written.get(article, "").strip()
    ]


def published_parts(texts: Sequence[Text]) -> dict[str, list[Text]]:
    """Fetched texts in the fixed split that the published figures use."""
    return {p: [t for t in texts if part_of(int(t.doc_id.removeprefix(_ID_PREFIX))) == p] for p in PARTS}


def fetch_benchmark(
    names: Sequence[str], out: StrPath, base_url: str | None = None
) -> dict[Path, list[Text]]:
    """Rebuild the named benchmark corpora under `out`, and give each file's texts."""
    if unknown := [name for name in names if name not in RECIPES]:
        raise InputError(f"There is no benchmark corpus {unknown[0]!r}. Choose from {', '.join(RECIPES)}.")
    parts: dict[str, list[Text]] = {}
    for name in names:
        domain, models = RECIPES[name]
        texts = fetch_texts([f"{label}={model}" for label, model in models.items()], domain, base_url)
        parts |= {f"{name}/{part}": rows for part, rows in published_parts(texts).items()}
    return write_parts(out, parts, "benchmark")


def _labelled(models: Sequence[str]) -> Mapping[str, str]:
    names: dict[str, str] = {}
    for model in models:
        label, _, name = (part.strip() for part in model.rpartition("="))
        label = label or name.rpartition("/")[2]
        if label_key(label) in map(label_key, names) or name in names.values():
            raise InputError(f"{model} repeats a label or a model. Give each once, as label=company/model.")
        names[label] = name
    return names


def _summaries(name: str, base_url: str | None) -> dict[int, str]:
    def load(model: str) -> dict[int, str] | None:
        return _load(
            f"{(base_url or _FILES).rstrip('/')}/{_FOLDER}/{quote(model)}/summaries.jsonl", _last_run
        )

    # An exact name needs no listing, which GitHub rations.
    if _MODEL.fullmatch(name) and (found := load(name)):
        return found
    try:
        models = list_models(base_url)
    except InputError as error:
        raise InputError(f"Found no summaries under the name {name!r}. {error}") from None
    matches = [m for m in models if name.casefold() in (m.casefold(), m.partition("/")[2].casefold())]
    if len(matches) == 1 and (found := load(matches[0])):
        return found
    close = matches or difflib.get_close_matches(name, models, cutoff=0.4)
    hint = f"Did you mean {' or '.join(close)}? " if close else ""
    raise InputError(f"Found no summaries under the name {name!r}. {hint}See `fpguard corpus fetch --list`.")


def _models_in(content: bytes) -> list[str]:
    paths = (entry["path"] for entry in json.loads(content)["tree"])
    matches = (re.fullmatch(f"{_FOLDER}/({_MODEL.pattern})/summaries.jsonl", path) for path in paths)
    return sorted((match[1] for match in matches if match), key=str.casefold)


def _last_run(content: bytes) -> dict[int, str]:
    """A file of two runs has each article twice. The later row stands, even when it is empty."""
    rows = [json.loads(line) for line in content.splitlines() if line.strip()]
    if not rows:
        raise ValueError("it is empty")
    return {int(row["article_id"]): as_text(row["summary"], "summary", "The leaderboard") for row in rows}


def _load[T](url: str, parse: Callable[[bytes], T]) -> T | None:
    """From the cache, or else the network. Only what parses is cached. None: no such file."""
    cached = cache_folder("leaderboard") / hash_value([COMMIT, url])[:32]
    known = cached.exists()
    content = cached.read_bytes() if known else _download(url)
    if content is None:
        return None
    try:
        parsed = parse(content)
    except (ValueError, LookupError, TypeError) as error:
        cached.unlink(missing_ok=True)
        raise InputError(f"{url} did not give the leaderboard's file ({error}). Try again.") from None
    if not known:
        write_file(cached, content)
    return parsed


def _download(url: str) -> bytes | None:
    import httpx

    try:
        response = httpx.get(url, follow_redirects=True, timeout=30)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(
            f"Could not download {url} ({error}). Check the connection, or name a mirror with --base-url. "
            "Files fetched before need no connection."
        ) from None
    if response.status_code == httpx.codes.NOT_FOUND:
        return None
    if not response.is_success:
        raise InputError(f"{url} answered {response.status_code} {response.reason_phrase}. Try again later.")
    return response.content
