import numpy as np
import pytest

from timbrel.text.alignment import best_path
from timbrel.text.pronunciation import words
from timbrel.text.spelling import spoken
from timbrel.text.symbols import BETWEEN, SYMBOLS, sequence


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Dr. Smith paid $3.50", "doctor smith paid three dollars fifty cents"),
        ("“It’s the 21st,” she said", "it's the twenty first she said"),  # noqa: RUF001
        ("In 1984, 1,200 came", "in nineteen eighty four one thousand two hundred came"),
        ("at 9:05 it was -3.5°", "at nine oh five it was minus three point five degrees"),
        ("St. Paul of Main St.", "saint paul of main street"),
        ("a café & 50%", "a cafe and fifty percent"),
        ("the 1920s\r\n\r\nAGAIN", "the nineteen twenties again"),
    ],
)
def test_text_becomes_the_words_that_are_said(written, said):
    assert " ".join(word for word, _ in spoken(written)) == said


def test_known_words_keep_their_vowels_and_unknown_ones_are_spelt():
    assert len(SYMBOLS) == 105
    names = [SYMBOLS[each] for each in sequence(words("Water, zzyx"))]
    assert names == ["start", "@W", "@AO", "@T", "@ER", ",", *"zzyx", "end"]


@pytest.mark.parametrize("seed", range(5))
def test_path_finds_a_planted_alignment(seed):
    rng, symbols = np.random.default_rng(seed), sequence(words("one two, three"))
    planted = np.arange(len(symbols)).repeat(rng.integers(~BETWEEN[symbols] * 1, 4))
    scores = rng.normal(size=(len(planted), len(symbols))) + 10 * np.eye(len(symbols))[planted]
    assert np.array_equal(best_path(scores, symbols), planted)
    assert best_path(scores[:5], symbols) is None
