"""Time a training step of each shipped recipe, and the share of it that making the batch takes.

python benchmarks/training.py CORPUS [--steps 5] [--threads 1]

CORPUS comes from `timbrel corpus`, and has transcripts. Each batch is made twice and timed the
second time, since a run hears each clip only once.
"""

import argparse
import statistics
import time
from pathlib import Path

from timbrel.training.corpus import Corpus
from timbrel.training.crops import Crops, clips_of
from timbrel.training.feed import Feed
from timbrel.training.hardware import Hardware
from timbrel.training.recipe import load_recipe
from timbrel.training.tasks.table import build_task
from timbrel.training.trainer import Trainer
from timbrel.training.voices import with_voices

RECIPES = [
    "vocoder",
    "vocoder-adversarial",
    "restorer",
    "restorer-homes",
    "restorer-dual",
    "converter",
    "converter-words",
    "cotatron-aligner",
    "cotatron",
    "cotatron-likeness",
]


def step_seconds(name: str, corpus: Corpus, hardware: Hardware, steps: int) -> list[float]:
    """The medians of making a batch, and of learning from it."""
    recipe, clips, fabric = load_recipe(name), clips_of([corpus]), hardware.launch()
    if recipe.network.kind == "cotatron":
        recipe = with_voices(recipe, [corpus], "cotatron")
    task = build_task(recipe, clean=Crops(clips))
    feed = Feed(task, Crops(task.usable(clips)), 0)
    trainer, times = Trainer(task, fabric, hardware.dtype(fabric), compiled=False), []
    for step in range(1 + steps):
        feed[step]
        began = time.perf_counter()
        batch = fabric.to_device(feed[step])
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
    corpus, hardware = Corpus(options.corpus), Hardware(threads=options.threads)
    for name in RECIPES:
        loading, learning = step_seconds(name, corpus, hardware, options.steps)
        whole = loading + learning
        print(f"{name:22}{whole:6.2f} s, {loading / whole:4.0%} of it loading", flush=True)


if __name__ == "__main__":
    main()
