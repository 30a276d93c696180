"""Rebuild the converter: by self-reconstruction, on kNN-VC pairs, on aligned ones; then live."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from recipes import command, validation
from recipes.corpora import kokoro, librispeech, librivox, speechocean, studio
from recipes.workshop import Workshop
from timbrel.audio.buffer import Audio
from timbrel.evaluation.measures import Scores
from timbrel.evaluation.sets import score_set
from timbrel.runtime.conversion.converter import Converter

STAGES = {
    "reconstruction": "converter",
    "parallel": "converter-parallel",
    "aligned": "converter-aligned",
}


def measure(shop: Workshop, model: Path) -> dict[str, Scores]:
    def convert(audio: Audio, voice: Path | None) -> Audio:
        assert voice
        return Converter(voice, model, threads=shop.threads)(audio)

    return {"pairs": score_set(validation.pairs(shop), convert)}


def rebuild(shop: Workshop, options: Namespace) -> None:
    data = list(map(shop.corpus, (kokoro.blends, studio.train, librispeech.train, librivox.train)))
    held_out, init = [shop.corpus(librispeech.held_out)], options.init
    for (name, recipe), steps in zip(STAGES.items(), options.steps, strict=True):
        if steps:
            stage = f"{options.name or 'converter'}/{name}"
            pairs = [shop.corpus(kokoro.aligned)] if name == "aligned" else []
            init = shop.train(stage, recipe, steps, init, data + pairs, validation=held_out)
            shop.scores(stage, partial(measure, shop, shop.export(stage)))
    if options.live_steps:
        stage, teacher = (
            f"{options.name or 'converter'}/live",
            {"teacher_model": init or "converter"},
        )
        data.append(shop.corpus(speechocean.train))
        shop.train(
            stage, "converter-live", options.live_steps, None, data, teacher, validation=held_out
        )
        shop.scores(stage, partial(measure, shop, shop.export(stage)))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs=3, default=[4000] * 3, help="0 skips a stage")
    parser.add_argument("--live-steps", type=int, default=6000, help="0 skips the live model")
    command.run(rebuild, parser)
