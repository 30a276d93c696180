import base64
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import SAID, tone
from matplotlib.image import imread

import timbrel
from timbrel.pictures.survey import survey
from timbrel.training.probes.inspection import downsampled_sweep


@pytest.mark.parametrize(("rate", "seconds"), [(8000, 0.001), (44100, 1), (16000, 30)])
def test_survey_shows_a_tone_at_its_place_and_level(rate, seconds):
    found = survey(timbrel.Audio(tone(1000, rate, round(rate * seconds), 0.1), rate), False)
    assert found.seconds == seconds and 1 <= len(found.decibels) <= 1500
    if seconds >= 1:
        middle = found.decibels[len(found.decibels) // 2]
        assert middle.argmax() / (len(middle) - 1) * rate / 2 == pytest.approx(1000, abs=20)
        assert middle.max() == pytest.approx(-20, abs=1)
        assert found.figures()["speech, dBFS"] == pytest.approx(-23, abs=0.2)


def test_sweep_aliases_unless_pqmf_lowers_it():
    _, decimated, pooled, filtered = (each.samples for _, each in downsampled_sweep())
    ends = [abs(each[len(each) // 3 : -100]).max() for each in (decimated, pooled, filtered)]
    assert ends[0] > 0.4 and ends[1] > 0.1 and ends[2] < 1e-3


def test_plot_draws_each_view(cli, speech):
    speech.save(name := "$x^$ 音.wav")
    for number, view in enumerate(
        [(name, name), (name, "--show", "alignment", "--text", SAID), ("--show", "aliasing")]
    ):
        assert cli("plot", *view, "-o", f"{number}.PNG").code == 0
        assert imread(f"{number}.PNG")[..., :3].std() > 0.05
    assert cli("plot", name, "-o", "0.PNG").failed_with("--overwrite")
    assert cli("plot", name, "-o", "a.wav").failed_with("png")
    assert cli("plot", *[name] * 25).failed_with("1 to 24")
    assert cli("plot", name, "--show", "stages").failed_with("no Avocodo")


@pytest.mark.parametrize("command", ["restore in -o out", "eval in --reference in"])
def test_report_stands_alone_and_shows_names_as_text(cli, phrase, command):
    phrase.save("in/a&amp;b.wav")
    assert cli(*command.split(), "--report", "r.wav").failed_with(".html")
    assert cli(*command.split(), "--report", "r.html").code == 0
    page = Path("r.html").read_text(encoding="utf-8")
    assert "a&amp;amp;b.wav" in page and "a&amp;b.wav" not in page
    picture, *sounds = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sounds) == 2 and picture.startswith("data:image/")
    Path("heard.mp3").write_bytes(base64.b64decode(sounds[1].partition(",")[2]))
    assert np.isclose(timbrel.load("heard.mp3").duration, phrase.duration, atol=0.1)
    assert cli(*command.split(), "--report", "r.html").failed_with("--overwrite")
