"""Rebuild the restorer: on dry speech, then in rounds on real speakers that it has restored."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from recipes import command, validation
from recipes.corpora import kokoro, librispeech, music, noise, restored, rooms, studio, vocal
from recipes.workshop import Workshop
from timbrel.bundle import open_bundle
from timbrel.evaluation.measures import Scores
from timbrel.evaluation.sets import score_set
from timbrel.runtime.restoration.restorer import Restorer

CLEANEST_WEIGHT = 3  # those speakers are drawn as if they were this many times as many


def measure(shop: Workshop, model: Path) -> dict[str, Scores]:
    restorer = Restorer(model, shop.threads)
    score = partial(score_set, system=lambda audio, voice: restorer(audio))
    return {
        "simulated": score(validation.simulated(shop)),
        "old": score(validation.old(shop)),
        "noisy": score(validation.noisy(shop)),
        "found": score(validation.found(shop), columns=("mos", "source")),
        "narrow": score(validation.narrow(shop), columns=("mos", "pesq")),
        "clean": score(validation.clean(shop), columns=("mos", "pesq"), is_clean=True),
    }


def rebuild(shop: Workshop, options: Namespace) -> None:
    name, init = options.name or "restorer", options.init
    blends = shop.corpus(partial(kokoro.blends, count=options.voices), f"blends-{options.voices}")
    dry = [blends, shop.corpus(studio.train)] * CLEANEST_WEIGHT
    dry += map(shop.corpus, (vocal.acted, vocal.solo, librispeech.train))
    corpora: dict[str, Any] = {
        "noise": list(map(shop.corpus, (noise.train, noise.effects, music.recorded))),
        "rooms": [shop.corpus(rooms.train)],
        "validation": [shop.corpus(librispeech.held_out), shop.corpus(studio.held_out)],
    }
    model = open_bundle(init, "restorer").folder if init else None
    stages = []
    for number, steps in enumerate([options.dry_steps, *options.steps]):
        stage, data = f"{name}/round-{number}", dry
        if number and model:
            build = partial(restored.speech, model=model, stage=stage)
            data = [*dry, shop.corpus(build, f"restored-{name}-{number}")]
        if steps:
            recipe = "restorer-finetune" if init else "restorer"
            init = shop.train(stage, recipe, steps, init, data, **corpora)
            model = shop.export(stage)
            stages.append(stage)
    if stages and options.init:  # this can be better than either
        blend = shop.export(stages[-1], options.init)
        shop.scores(f"{stages[-1]}/blend", partial(measure, shop, blend))
    for stage in reversed(stages):
        shop.scores(stage, partial(measure, shop, shop.export(stage)))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--voices", type=int, default=kokoro.BLENDS, help="synthetic ones to make")
    parser.add_argument("--dry-steps", type=int, default=20000, help="0 skips that round")
    parser.add_argument(
        "--steps", type=int, nargs="*", default=[10000, 10000], help="of each round"
    )
    command.run(rebuild, parser)
