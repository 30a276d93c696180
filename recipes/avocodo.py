"""Make an Avocodo from a HiFi-GAN V1 generator, whose checkpoint --init names."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

import timbrel
from recipes import command, validation
from recipes.corpora import librispeech, librivox, studio
from recipes.workshop import Workshop
from timbrel.errors import TimbrelError
from timbrel.evaluation.measures import Scores, distances, means
from timbrel.evaluation.sets import narrowed, score_output
from timbrel.training.export.hifigan import import_hifigan


def measure(shop: Workshop, model: Path) -> dict[str, Scores]:
    """With the paper's own measures."""
    vocoder, rows = timbrel.Vocoder(model, threads=shop.threads), []
    for path in sorted((validation.clean(shop) / "input").iterdir()):
        audio = timbrel.load(path)
        output = vocoder(timbrel.mel(audio, "hifigan"))
        pair = narrowed(output), narrowed(audio)
        shortest = min(map(len, pair))
        scores = score_output(output, audio, audio, columns=("mos", "pesq"))
        rows.append(scores | distances(*(each[:shortest] for each in pair)))
    return {"clean": means(rows)}


def rebuild(shop: Workshop, options: Namespace) -> None:
    if not options.init:
        raise TimbrelError("--init must name the checkpoint, with its config.json beside it")
    name = options.name or "avocodo"
    if not (before := shop.folder / name / "hifigan" / "model").exists():
        import_hifigan(Path(options.init), None, before)
    shop.scores(f"{name}/hifigan", partial(measure, shop, before))
    data = list(map(shop.corpus, (*[studio.train] * 4, librivox.train, librispeech.train)))
    stage, held_out = f"{name}/warm", [shop.corpus(studio.held_out)]
    shop.train(stage, "avocodo-warm", options.steps, options.init, data, validation=held_out)
    shop.scores(stage, partial(measure, shop, shop.export(stage)))
    blend = shop.export(stage, options.init)  # a run this short roughens the sound
    shop.scores(f"{stage}/blend", partial(measure, shop, blend))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int)
    command.run(rebuild, parser)
