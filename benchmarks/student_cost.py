"""What the paper's 4B Student would cost here, timed on a random model of Gemma-3-4B's shape.

    python -m benchmarks.student_cost [--rewrites N] [--updates N] [--micro-batch N] [--toy]

It needs a GPU with about 40 GB, and no download. `--toy` shrinks the model, to check the script on a CPU.

Each text and each answer has 175 tokens, the mean of the news summaries. Drafting is off, because a random
model repeats itself and would accept drafts that a real one refuses. So decoding is timed at its slowest.
Training is projected from the time of an update to the paper's counts. The judge is left out, since the
paper's recipes serve it from another GPU.
"""

import argparse
import random
import string
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import torch

from fpguard.attack.rewriter import Request
from fpguard.attack.student.examples import Example
from fpguard.attack.student.job import ADAPTER, Job
from fpguard.attack.student.reward import Critic
from fpguard.attack.student.rewriter import conversation
from fpguard.attack.student.settings import DpoSettings, GrpoSettings, LoraSettings, SftSettings
from fpguard.base import progress
from fpguard.models import hardware
from fpguard.models.generators.loading import GeneratorSettings
from fpguard.models.generators.local.backend import TransformersBackend
from fpguard.models.generators.local.drafts import Drafter
from fpguard.models.generators.protocol import Decoding
from fpguard.workflows.student import train_student
from tests.student_fakes import LengthSurrogate, Lenient
from tests.tiny_models import save_causal_lm

GEMMA_3_4B = {
    "vocab_size": 262_208,
    "hidden_size": 2560,
    "intermediate_size": 10_240,
    "num_hidden_layers": 34,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "sliding_window": 1024,
    "initializer_range": 0.02,
    "dtype": "bfloat16",
}
TOKENS = 175
TARGETS = 3  # for each text, as with four authors
PAPER_UPDATES = {"sft": 9597 / 16, "dpo": 9117 / 16, "grpo": 50}


def random_text(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=TOKENS))  # the tokenizer has a token for each byte


def seconds_an_update(job, rows, settings):
    """The first update is left out, since it warms the kernels."""
    ends = []

    @contextmanager
    def clock(_title, total):
        yield lambda done: done and total and ends.append(time.perf_counter())

    with progress.shown_by(clock):
        train_student(job, rows, settings)
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def seconds_a_rewrite(model, adapter, count, rng):
    texts = [random_text(rng) for _ in range(count // TARGETS)]
    talks = [conversation(Request(text, "alpha", str(target))) for text in texts for target in range(TARGETS)]
    backend = TransformersBackend(GeneratorSettings(model=model, adapter=adapter))
    list(backend.stream(talks[:TARGETS], Decoding(2)))  # which loads the model
    start = time.perf_counter()
    answers = [answer for batch in backend.stream(talks, Decoding(TOKENS)) for answer in batch.values()]
    return (time.perf_counter() - start) / len(answers)


def measure(folder, args):
    rng, short = random.Random(0), {"max_steps": args.updates + 1}
    with hardware.device():  # a GPU draws the weights far faster
        model = str(save_causal_lm(folder / "model", "gemma3_text", **({} if args.toy else GEMMA_3_4B)))
    rows = [
        Example(str(n), Request(random_text(rng), "alpha", "beta"), random_text(rng), random_text(rng))
        for n in range(16 * short["max_steps"])
    ]
    stages = {
        "sft": SftSettings(**short, micro_batch=args.micro_batch),
        "dpo": DpoSettings(**short, micro_batch=args.micro_batch),
        "grpo": GrpoSettings(**short, max_tokens=TOKENS),
    }
    start, hours = LoraSettings(), 0
    for name, settings in stages.items():
        job = Job(model, folder / name, start, Critic(LengthSurrogate(), Lenient()))
        seconds = seconds_an_update(job, rows, settings)
        start, hours = job.out / ADAPTER, hours + seconds * PAPER_UPDATES[name] / 3600
        print(f"{name}: {seconds:.2f} s an update", flush=True)
    print(f"Training: {hours:.2f} hours projected (the paper: 1.33 on an H200)", flush=True)
    milliseconds = 1000 * seconds_a_rewrite(model, start, args.rewrites, rng)
    print(f"Greedy decoding: {milliseconds:.0f} ms a rewrite (the paper: 114)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rewrites", type=int, default=384)
    parser.add_argument("--updates", type=int, default=3)
    parser.add_argument("--micro-batch", type=int, default=4)
    parser.add_argument("--toy", action="store_true")
    args = parser.parse_args()
    on_gpu = hardware.device().type == "cuda"
    if not on_gpu and not args.toy:
        parser.error("there is no CUDA GPU. Add --toy to check the script")
    print(torch.cuda.get_device_name() if on_gpu else "CPU", hardware.best_dtype(), "toy model" * args.toy)
    with tempfile.TemporaryDirectory() as folder, patch.object(Drafter, "guess", lambda _: []):
        measure(Path(folder), args)


if __name__ == "__main__":
    main()
