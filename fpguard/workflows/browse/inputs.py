"""Find a run's inputs again. It stores no paths, but it does store their hashes."""

from dataclasses import dataclass
from pathlib import Path

from fpguard.audit.manifest import RunManifest
from fpguard.base.errors import FpguardError
from fpguard.corpus.reading import read_texts
from fpguard.models.bundle import MANIFEST, MODEL, TOKENIZER
from fpguard.models.manifest import Manifest
from fpguard.models.onnx_attributor import onnx_identity
from fpguard.workflows.audit_inputs import hash_texts
from fpguard.workflows.browse.nearby import Nearby

_USUAL_NAMES = {"texts": "test", "corpus": "attacker"}
_BYTES_TO_READ = 200_000_000


@dataclass(frozen=True)
class Sources:
    attributors: tuple[Path, ...] = ()
    texts: Path | None = None
    corpus: Path | None = None


def find_sources(nearby: Nearby, run: RunManifest | None = None) -> Sources:
    """Those of a run's own inputs that are nearby. With no run, the nearest bundle and the usual names."""
    if run is None:
        named = {
            role: next((table for table in nearby.tables if name in table.stem.lower()), None)
            for role, name in _USUAL_NAMES.items()
        }
        return Sources(nearby.bundles[:1], **named)
    bundles = {_identity(folder): folder for folder in reversed(nearby.bundles)}
    attributors = tuple(bundles[one.identity] for one in run.evaluators if one.identity in bundles)
    wanted = {role: run.inputs[role] for role in _USUAL_NAMES if role in run.inputs}
    tables = _by_hash(nearby, set(wanted.values()))
    return Sources(attributors, **{role: tables.get(digest) for role, digest in wanted.items()})


def _identity(bundle: Path) -> str | None:
    try:
        manifest = Manifest.read(bundle / MANIFEST)
        return onnx_identity(manifest.files[MODEL], manifest.files[TOKENIZER], manifest.labels)
    except (FpguardError, OSError, KeyError):  # a suite, or a damaged bundle
        return None


def _by_hash(nearby: Nearby, wanted: set[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    left = _BYTES_TO_READ
    for table in sorted(nearby.tables, key=lambda t: not any(n in t.stem for n in _USUAL_NAMES.values())):
        if wanted <= found.keys():
            break
        try:
            if table.is_file() and (size := table.stat().st_size) <= left:
                left -= size
                found.setdefault(hash_texts(read_texts(table)), table)
        except (FpguardError, OSError):  # some other kind of table
            continue
    return found
