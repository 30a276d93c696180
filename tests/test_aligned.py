from pathlib import Path

import numpy as np
import pytest

import timbrel
from timbrel.training.data.corpus import Corpus
from timbrel.training.data.prepare import Entry, write_corpus
from timbrel.training.data.sampler import Sampler, clips_of
from timbrel.training.tasks.conversion import aligned

RECIPE = """extends = "converter-aligned"
data.batch = 4
adversarial.discriminators = [{kind = "mel-patch", channels = 4}]
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def corpus_of(speech, rows):
    """Each row is a speaker, a text and a length in samples."""
    entries = []
    for number, (speaker, text, length) in enumerate(rows):
        timbrel.Audio(speech.samples[:length], 24000).save(path := Path(f"audio/{number}.wav"))
        entries.append(Entry(path, speaker, text))
    write_corpus(entries, Path("corpus"))
    return Sampler(clips_of([Corpus(Path("corpus"))]))


def test_only_one_text_of_one_length_in_two_voices_makes_a_pair(speech):
    rows = [("Ann", "One.", 24000), ("Bob", "One.", 24000), ("Cy", "One.", 24000)]
    rows += [
        ("Ann", "Two.", 24000),
        ("Bob", "Two.", 30000),
        ("Ann", None, 9000),
        ("Bob", None, 9000),
    ]
    pairs = aligned.aligned_pairs(corpus_of(speech, rows))
    assert {source.text for _, source, _ in pairs} == {"One."}
    assert sorted(f"{source.speaker}>{target.speaker}" for _, source, target in pairs) == [
        *("Ann>Bob", "Bob>Ann"),
        *("Cy>Ann", "Cy>Bob"),  # Cy has no other clip to be a reference
    ]


@pytest.mark.parametrize("seed", range(3))
def test_crops_share_their_time_and_the_reference_is_the_targets_other_speech(
    speech, monkeypatch, seed
):
    def marked(corpus, clip, *_):
        return np.array([(int(clip.speaker), int(clip.text), frame) for frame in range(90)])

    monkeypatch.setattr(aligned, "utterance", marked)
    sampler = corpus_of(speech, [(who, text, 24000) for who in "12" for text in "12"])
    source, target, reference = aligned.aligned_crops(sampler, np.random.default_rng(seed), 20, 200)
    assert (source[:, 0] != target[:, 0]).all() and (source[:, 1:] == target[:, 1:]).all()
    assert reference.shape == (200, 3)
    assert (reference[:, 0] == target[0, 0]).all() and (reference[:, 1] != target[0, 1]).all()


@pytest.mark.parametrize("longer", [0, 2000])
def test_converter_learns_from_aligned_clips_or_says_that_it_has_none(cli, speech, longer):
    lengths = {"Ann": 24000, "Bob": 24000 + longer}
    corpus_of(speech, [(who, text, n) for who, n in lengths.items() for text in "ABC"])
    Path("tiny.toml").write_text(RECIPE)
    result = cli("train", "tiny.toml", "--data", "corpus", "-o", "run", "--steps", 1)
    assert result.failed_with("same timing") if longer else result.code == 0
