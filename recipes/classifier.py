"""Rebuild the classifier that makes a recording's timeline."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from recipes import command, timelines
from recipes.corpora import (
    common_voice,
    librispeech,
    librivox,
    music,
    noise,
    rooms,
    speechocean,
    studio,
    unseen,
    vocal,
)
from recipes.workshop import Workshop


def rebuild(shop: Workshop, options: Namespace) -> None:
    stage = options.name or "classifier"
    real = common_voice.train, librispeech.train, librivox.train, speechocean.train
    sounds = music.recorded, music.rendered, vocal.singing, vocal.other
    builders = {
        "data": (*real, *[studio.train, vocal.acted] * 4, *sounds),
        "noise": (noise.train, noise.effects, noise.effects),
        "rooms": (rooms.train,),
        "validation": (common_voice.held_out, librispeech.held_out, unseen.acted, unseen.sounds),
    }
    corpora: dict[str, Any] = {
        name: list(map(shop.corpus, each)) for name, each in builders.items()
    }
    shop.train(stage, "classifier", options.steps, options.init, **corpora)
    shop.scores(stage, partial(timelines.measure, shop, shop.export(stage)))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=16000)
    command.run(rebuild, parser)
