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

STAGES = {"teacher": "vocoder-large", "distilled": "vocoder-distil", "further": "vocoder-further"}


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
    init = options.init
    changes: dict[str, str] = {}
    for (name, recipe), steps in zip(STAGES.items(), options.steps, strict=True):
        if steps:
            stage = f"{options.name or 'vocoder'}/{name}"
            start = None if name == "teacher" else init
            run = shop.train(stage, recipe, steps, start, data, changes, validation=held_out)
            shop.scores(stage, partial(measure, shop, shop.export(stage)))
            init, changes = (init, {"teacher_model": run}) if name == "teacher" else (run, {})


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--voices", type=int, default=kokoro.BLENDS, help="synthetic ones to make")
    parser.add_argument(
        "--steps", type=int, nargs=3, default=[12000, 4000, 10000], help="0 skips a stage"
    )
    command.run(rebuild, parser)
