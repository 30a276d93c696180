"""Rebuild the vocoder: a large teacher, a small one that learns from it, and that one further."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

import timbrel
from recipes import command, validation
from recipes.corpora import common_voice, kokoro, librispeech, librivox, studio, vocal
from recipes.workshop import Workshop
from timbrel.evaluation.measures import Scores
from timbrel.evaluation.sets import score_set


def measure(shop: Workshop, model: Path) -> dict[str, Scores]:
    vocoder, columns = timbrel.Vocoder(model, threads=shop.threads), ("mos", "pesq", "stoi")

    def scores(preset: str) -> Scores:
        folder = validation.clean(shop)
        return score_set(folder, lambda x, _: vocoder(timbrel.mel(x, preset)), columns, True)

    return {preset: scores(preset) for preset in ("vocos", "hifigan", "cosyvoice3", "speecht5")}


def rebuild(shop: Workshop, options: Namespace) -> None:
    blends = shop.corpus(partial(kokoro.blends, count=options.voices), f"blends-{options.voices}")
    real = librispeech.train, *[librivox.train] * 2, common_voice.train, *[studio.train] * 4
    held_out = [shop.corpus(librispeech.held_out), shop.corpus(studio.held_out)]
    data = [blends, blends, *map(shop.corpus, (*real, vocal.acted, vocal.solo))]
    name = options.name or "vocoder"

    def train(part: str, recipe: str, steps: int, init: str | None, **changes: str) -> str:
        stage = f"{name}/{part}"
        run = shop.train(stage, recipe, steps, init, data, changes, validation=held_out)
        shop.scores(stage, partial(measure, shop, shop.export(stage)))
        return run

    (large, distilled, further), init = options.steps, options.init
    teacher = train("teacher", "vocoder-large", large, None) if large else "vocoder"
    if distilled:
        init = train("distilled", "vocoder-distil", distilled, init, teacher_model=teacher)
    if further:
        init = train("further", "vocoder-further", further, init)
    if init and options.texture_steps:
        train("texture", "vocoder-texture", options.texture_steps, init)
        stage = f"{name}/texture"
        shop.scores(f"{stage}/blend", partial(measure, shop, shop.export(stage, init)))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--voices", type=int, default=kokoro.BLENDS, help="synthetic ones to make")
    parser.add_argument(
        "--steps", type=int, nargs=3, default=[12000, 4000, 10000], help="0 skips a stage"
    )
    parser.add_argument("--texture-steps", type=int, default=1600, help="0 skips that stage")
    command.run(rebuild, parser)
