import numpy as np
import pytest

from timbrel import TimbrelError
from timbrel.training.data.corpus import Clip, Corpus
from timbrel.training.data.sampler import Sampler, clips_of
from timbrel.training.engine.setup import Corpora, set_up
from timbrel.training.recipe import BUILT_IN, load_recipe
from timbrel.training.tasks.registry import build_task


def recipe_of(text, folder):
    (folder / "mine.toml").write_text(text)
    return load_recipe(str(folder / "mine.toml"))


def test_another_mode_keeps_its_parents_losses():
    parent, child = load_recipe("converter").losses, load_recipe("converter-parallel").losses
    assert child.keys() == parent.keys()
    assert (child["smooth"], child["mel"], child["ltas"]) == (1.0, 0.2, 1.5)


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_built_in_recipe_uses_every_loss_that_it_names(path):
    recipe = load_recipe(path.stem)
    assert build_task(recipe, pytest.fail).recipe.losses == recipe.losses


def test_inherited_loss_that_cannot_apply_is_named_and_an_own_one_is_refused(tmp_path):
    basic, notes = 'extends = "selfremaster-paper"\nmode = "basic"\n', []
    task = build_task(recipe_of(basic, tmp_path), notes.append)
    assert set(task.recipe.losses) == {"spectrum", "log_spectrum"} and "speech" in notes[0]
    build_task(recipe_of(basic + "losses.speech = 0", tmp_path), pytest.fail)
    with pytest.raises(TimbrelError, match="no loss 'speech'"):
        build_task(recipe_of(basic + "losses.speech = 1", tmp_path))


def test_old_keys_override_a_built_in_recipes_new_ones(tmp_path):
    old = 'extends = "converter"\nmode = "imitation"\noptimiser.rate = 0.5\nlosses.words = 7'
    recipe = recipe_of(old, tmp_path)
    assert (recipe.mode, recipe.optimiser.lr, recipe.losses["phone_kl"]) == ("parallel", 0.5, 7)


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*-paper.toml")), ids=lambda path: path.stem)
def test_paper_recipe_has_no_averaging_and_no_balancing(path):
    recipe = load_recipe(path.stem)
    assert recipe.schedule.ema_decay == 0 and not recipe.data.balance_speakers


@pytest.mark.parametrize(("name", "some"), [("selfremaster-pretraining-paper", 0), ("restorer", 1)])
def test_only_the_compact_restorer_gets_leading_silence(corpus, monkeypatch, name, some):
    calls = []
    monkeypatch.setattr(
        "timbrel.training.tasks.restoration.restorer.with_leading_silence",
        lambda speech, *rest: calls.append(1) or speech,
    )
    task, rng = build_task(load_recipe(name)), np.random.default_rng(0)
    sampler = Sampler(clips_of([Corpus(corpus)]))
    takes = [task.take(sampler, rng) for _ in range(200)]
    assert bool(calls) == some == any(not take.samples.any() for take in takes)


@pytest.mark.parametrize(("balance", "share"), [(True, 1 / 4), (False, 1 / 10)])
def test_speakers_are_drawn_by_their_hours_or_the_root_of_them(corpus, balance, share):
    opened, rng = Corpus(corpus), np.random.default_rng(0)
    clips = [
        (opened, Clip(source="", speaker=name, start=0, length=length, bandwidth_hz=1))
        for name, length in (("brief", 1000), ("lengthy", 9000))
    ]
    sampler = Sampler(clips, balance)
    drawn = [sampler.pick(rng)[1].speaker == "brief" for _ in range(3000)]
    assert np.mean(drawn) == pytest.approx(share, abs=0.025)


def test_no_kind_of_corpus_is_both_trained_and_validated_on(corpus, tmp_path):
    each = [[Corpus(corpus)] for _ in range(4)]
    setup = set_up(
        load_recipe("restorer-dual"), Corpora(*each), tmp_path / "run", None, pytest.fail
    )
    for train, valid in zip(setup.train, setup.valid, strict=True):
        starts = [{clip.start for _, clip in sampler.clips} for sampler in (train, valid)]
        assert list(map(len, starts)) == [2, 1] and starts[0].isdisjoint(starts[1])


def test_validation_corpus_takes_the_place_of_held_out_clips(corpus, tmp_path):
    corpora = Corpora([Corpus(corpus)], validation=[Corpus(corpus)])
    setup = set_up(load_recipe("vocoder"), corpora, tmp_path / "run", None, pytest.fail)
    assert setup.train.speech.clips == clips_of(corpora.data)
    assert setup.valid.speech.clips == clips_of(corpora.validation)
