"""Time a training step of each shipped recipe, and the share of it that making the batch takes.

python benchmarks/training.py CORPUS [--steps 5] [--threads 1]

CORPUS comes from `timbrel corpus`, and has transcripts. Each batch is made twice and timed the
second time, since a run analyses each clip only once.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from timbrel.training.data.corpus import Corpus
from timbrel.training.engine.dataset import BatchDataset
from timbrel.training.engine.hardware import Hardware, Replica
from timbrel.training.engine.setup import Corpora, set_up
from timbrel.training.engine.trainer import Trainer
from timbrel.training.recipe import load_recipe

RECIPES = ["vocoder", "restorer", "restorer-dual", "converter"]
RECIPES += ["cotatron-aligner", "cotatron", "cotatron-finetune"]


def step_seconds(name: str, corpus: Corpus, replica: Replica, steps: int) -> list[float]:
    """The medians of making a batch, and of learning from it, late in the schedule."""
    corpora = Corpora([corpus], clean=[corpus] if name == "restorer-dual" else [])
    with tempfile.TemporaryDirectory() as run:
        setup = set_up(load_recipe(name), corpora, Path(run), "cotatron", lambda note: None)
    dataset, trainer, times = (
        BatchDataset(setup.task, setup.train),
        Trainer(setup.task, replica),
        [],
    )
    for step in range(1 + steps):
        dataset[step]
        began = time.perf_counter()
        batch = replica.to_device(dataset[step])
        loaded = time.perf_counter()
        trainer.advance(batch, 0.9)
        times.append((loaded - began, time.perf_counter() - loaded))
    return [statistics.median(each) for each in zip(*times[1:], strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    with Hardware(threads=options.threads).launch() as replica:
        for name in RECIPES:
            loading, learning = step_seconds(name, Corpus(options.corpus), replica, options.steps)
            whole = loading + learning
            print(f"{name:22}{whole:6.2f} s, {loading / whole:4.0%} of it loading", flush=True)


if __name__ == "__main__":
    main()
