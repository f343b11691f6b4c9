"""Find out how far to trust a classifier that names the LLM behind a text."""

import os

import lazy_loader

__version__ = "0.2.0"

# These libraries report usage unless told otherwise before they load.
for _switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "VLLM_NO_USAGE_STATS"):
    os.environ.setdefault(_switch, "1")
# By default torch's threads spin so long for one another that a single busy core slows a job twentyfold.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
