"""Rebuild Cotatron: its aligner, its decoder, then the decoder for the named voices alone."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from recipes import command, validation
from recipes.corpora import kokoro, librispeech, studio
from recipes.workshop import Workshop
from timbrel.audio.buffer import Audio
from timbrel.evaluation.measures import Scores
from timbrel.evaluation.sets import score_set
from timbrel.runtime.conversion.converter import Converter

STAGES = {"aligner": "cotatron-aligner", "decoder": "cotatron", "named": "cotatron-finetune"}


def measure(shop: Workshop, model: Path) -> dict[str, Scores]:
    def convert(audio: Audio, voice: Path | None) -> Audio:
        assert voice
        return Converter(voice.stem.rpartition("-")[2], model, threads=shop.threads)(audio)

    return {"named-pairs": score_set(validation.named_pairs(shop), convert)}


def rebuild(shop: Workshop, options: Namespace) -> None:
    named, held_out = [shop.corpus(kokoro.named)], [shop.corpus(kokoro.named_held_out)]
    init, stage = options.init, None
    for (name, recipe), steps in zip(STAGES.items(), options.steps, strict=True):
        if steps:
            stage = f"{options.name or 'cotatron'}/{name}"
            others = () if name == "named" else (librispeech.train, studio.train)
            data = [*named, *map(shop.corpus, others)]
            init = shop.train(stage, recipe, steps, init, data, validation=held_out)
    if stage:
        shop.scores(stage, partial(measure, shop, shop.export(stage)))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps", type=int, nargs=3, default=[2500, 2000, 3000], help="0 skips one"
    )
    command.run(rebuild, parser)
