import numpy as np
import pytest
import torch
from helpers import db, tone
from torch.nn import functional

from timbrel.models.discriminators import Discriminators
from timbrel.models.kinds import build_network
from timbrel.models.pqmf import PQMF
from timbrel.text.pronunciation import words
from timbrel.text.symbols import sequence
from timbrel.training.losses.adversarial import feature_matching, generator_loss
from timbrel.training.recipe import BUILT_IN, AdversarialSettings, load_recipe


def network_of(name, **changes):
    torch.manual_seed(0)
    recipe = load_recipe(name)
    if recipe.network.kind == "cotatron":
        changes["voices"] = {str(number): (7, 0.2) for number in range(231)}
    return build_network(recipe.network.model_copy(update=changes), recipe.conventions[0]).eval()


def discriminator(kind):
    torch.manual_seed(0)
    settings = AdversarialSettings(discriminators=[{"kind": kind}], optimiser={"lr": 1})
    return Discriminators(settings.discriminators)


def size(module):
    return sum(weight.numel() for weight in module.parameters())


@pytest.mark.parametrize(
    ("name", "count"),
    [("avocodo-paper", 13_937_350), ("avocodo-v2-paper", 928_822), ("lightvoc-paper", 5_029_122)],
)
def test_generator_has_the_published_size(name, count):
    assert size(network_of(name)) == count


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_recipe_is_valid_and_its_crops_fit_its_network(path):
    assert load_recipe(path.stem).data.frames % network_of(path.stem).context.multiple == 0


@pytest.mark.parametrize(
    ("kind", "count", "score_lengths"),
    [
        ("combd", 16_450_294, [126, 62, 30, 62, 30]),
        ("sbd", 10_622_024, [164, 101, 64, 35]),
        ("mrsd", 280_902, [513 * 9, 1025 * 5, 257 * 21]),
        ("mpd", 41_105_770, [102, 102, 105, 105, 110]),
        ("msd", 29_618_821, [128, 65, 33]),
    ],
)
def test_discriminator_is_as_published_and_teaches_the_generator(kind, count, score_lengths):
    module, generator = discriminator(kind).requires_grad_(False), network_of("avocodo-v2-paper")
    outputs = generator(torch.randn(1, 32, 80))
    signals = [outputs[name].flatten(1) for name in ("samples", "samples/2", "samples/4")]
    assert [signal.shape[1] for signal in signals] == [8192, 4096, 2048]
    outputs = module(signals)
    assert size(module) == count
    assert [output.score.numel() for output in outputs] == score_lengths
    for output in outputs:
        (gradient,) = torch.autograd.grad(
            generator_loss([output]), generator.stem.bias, retain_graph=True
        )
        assert gradient.abs().sum() > 0
    assert feature_matching(outputs, outputs) == 0


def test_pqmf_removes_the_aliasing_that_pooling_and_decimation_leave():
    def lowered(hz):
        x = torch.from_numpy(tone(hz, 22050, 8192))[None]
        ways = (x[:, ::4], functional.avg_pool1d(x, 4), PQMF(4)(x)[:, 0])
        return [db(way[0, 100:-100].numpy()) - db(x.numpy()) for way in ways]

    decimated, pooled, filtered = lowered(4000)  # above the new Nyquist frequency of 2756 Hz
    assert decimated > -1 and pooled > -12 and filtered < -80
    assert lowered(1000)[2] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(("bands", "edge_hz"), [(2, 5510), (4, 2810), (16, 673), (64, 1141)])
def test_pqmf_lowest_band_ends_where_published(bands, edge_hz):
    response = abs(np.fft.rfft(PQMF(bands).filters[0, 0].numpy(), 22050))
    assert np.flatnonzero(response >= response.max() / 2)[-1] == pytest.approx(edge_hz, abs=6)


@pytest.mark.parametrize("name", ["vocoder", "restorer", "lightvoc-paper", "avocodo-v2-paper"])
def test_network_reaches_no_further_than_it_declares_nor_into_other_items(name):
    network = network_of(name)
    context = network.context
    frames = ((context.left_context + context.lookahead) // context.multiple + 8) * context.multiple
    features = (torch.randn(2, frames, network.features) - 3).requires_grad_()
    outputs = network(features)
    for frame in (context.left_context + 2, context.left_context + 3):
        total = sum(outputs[each][0, frame].square().sum() for each in network.exported)
        (gradient,) = torch.autograd.grad(total, features, retain_graph=True)
        reached = gradient[0].abs().sum(1).nonzero()[:, 0]
        assert (
            frame - context.left_context
            <= reached.min()
            < frame
            < reached.max()
            <= frame + context.lookahead
        )
        assert not gradient[1].any()


def test_selfremaster_has_the_published_sizes():
    network = network_of("selfremaster-paper")
    assert [size(part) for part in network.parts()] == [16_519_731, 14_315_136, 20_739_235]
    assert size(network_of("selfremaster-paper", source_filter=True).analysis) == 16_516_572


def test_again_vc_has_the_published_sizes():
    assert size(network_of("again-vc-paper")) == 7_931_476
    assert size(network_of("again-vc-paper", encoders=2)) == 10_318_680


def test_cotatron_has_the_published_sizes():
    network, unused_norm = network_of("cotatron-paper"), 256
    assert size(network.text_encoder) == 5_567_488
    assert size(network.text_encoder) + size(network.aligner) == 17_891_343 - unused_norm
    assert size(network.residual_encoder) == 288_737 - unused_norm
    assert size(network.decoder) == 7_358_736


@pytest.mark.parametrize("name", ["again-vc-paper", "converter"])
def test_again_vc_item_ignores_its_batch_neighbours(name):
    network = network_of(name)
    features, reference = (torch.randn(3, frames, network.features) - 3 for frames in (24, 30))
    together = network(features, reference)["envelope"]
    alone = network(features[1:2], reference[1:2])["envelope"]
    torch.testing.assert_close(together[1:2], alone, atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", ["cotatron-paper", "cotatron"])
def test_cotatron_item_ignores_longer_batch_neighbours(name):
    network = network_of(name, postnet=0)
    texts = [torch.from_numpy(sequence(words(each))) for each in ("go", "a longer one")]
    features, real = torch.randn(2, 28, network.features) - 3, torch.ones(2, 28, 1)
    real[0, 20:] = 0

    def run(features, symbols, real):
        scores = network.align(features, symbols, real)["scores"]
        alignment = scores.masked_fill(symbols[:, None] == 0, -1e9).softmax(2)
        alignment = alignment * real[:, :: network.reduction_factor]
        return network(features, symbols, alignment, torch.arange(len(symbols)))["envelope"]

    together = run(features, torch.nn.utils.rnn.pad_sequence(texts, batch_first=True), real)
    alone = run(features[:1, :20], texts[0][None], real[:1, :20])
    torch.testing.assert_close(together[:1, :20], alone, atol=2e-3, rtol=0)


@pytest.mark.parametrize(("activation", "bounded"), [("sigmoid", True), ("none", False)])
def test_activation_guidance_bounds_the_code(activation, bounded):
    features = torch.randn(1, 64, 80) - 3
    code = network_of("again-vc-paper", activation=activation, code=3)(features, features)["code"]
    assert code.shape == (1, 64, 3)
    assert bool(((code > 0) & (code < 1)).all()) == bounded
