"""AGAIN-VC's own experiment: the published model, with and without the sigmoid on its code."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from recipes import command
from recipes.corpora import librispeech
from recipes.workshop import Workshop
from timbrel.evaluation.measures import Scores
from timbrel.training.probes.probe import probe
from timbrel.training.recipe import load_recipe

RECIPE = "again-vc-paper"


def measure(shop: Workshop, model: Path) -> dict[str, Scores]:
    """On the speakers that it learnt from, as in the paper."""
    return {"probe": {**probe(str(model), [shop.corpus(librispeech.train)])}}


def rebuild(shop: Workshop, options: Namespace) -> None:
    data, held_out = [shop.corpus(librispeech.train)], [shop.corpus(librispeech.held_out)]
    for activation in options.activations:
        stage = f"{options.name or 'activation'}/{activation}"
        network = load_recipe(RECIPE).network.model_copy(update={"activation": activation})
        changes = {"network": network, "seed": 0}  # the same start and the same batches
        shop.train(stage, RECIPE, options.steps, options.init, data, changes, validation=held_out)
        shop.scores(stage, partial(measure, shop, shop.export(stage)))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--activations", nargs="+", default=["sigmoid", "none"])
    parser.add_argument("--steps", type=int, help="of each; by default the paper's 100,000")
    command.run(rebuild, parser)
