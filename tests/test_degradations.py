import numpy as np
import pytest
from helpers import band_db, db, lag, noise, snr

from timbrel.degradations import distortions, filters
from timbrel.degradations.chain import FaultOdds, degrade

NEVER = dict.fromkeys(FaultOdds.model_fields, 0)


@pytest.mark.parametrize("fault", [name for name in NEVER if name != "none"])
@pytest.mark.parametrize("seed", range(2))
def test_each_fault_changes_speech_repeatably_and_keeps_its_length(phrase, fault, seed):
    odds = FaultOdds(**NEVER | {fault: 1})
    first, second = (
        degrade(phrase.samples, 24000, np.random.default_rng(seed), odds, 0.1) for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)
    assert (first.shape, first.dtype) == (phrase.samples.shape, np.float32)
    assert -10 < snr(first, phrase.samples) < 70


def test_no_fault_leaves_speech_alone(phrase):
    same = degrade(phrase.samples, 24000, np.random.default_rng(0), FaultOdds(none=1), 0.1)
    np.testing.assert_array_equal(same, phrase.samples)


@pytest.mark.parametrize("fault", [distortions.codec, distortions.mu_law, distortions.clip])
@pytest.mark.parametrize("seed", range(4))
def test_distortions_stay_in_time_and_level(phrase, fault, seed):
    damaged = fault(phrase.samples, 24000, np.random.default_rng(seed))
    assert lag(damaged, phrase.samples) == 0
    assert db(damaged) == pytest.approx(db(phrase.samples), abs=3)


@pytest.mark.parametrize("seed", range(4))
def test_filters_cut_the_band_that_they_name(seed):
    white = noise(24000, 0.1)

    def change(fault, low, high):
        filtered = fault(white, 24000, np.random.default_rng(seed))
        return band_db(filtered, 24000, low, high) - band_db(white, 24000, low, high)

    for fault in (filters.muffle, filters.band_limit):
        assert change(fault, 100, 300) > -1 and change(fault, 11500, 12000) < -6
    assert change(filters.thin, 3000, 9000) > -1 and change(filters.thin, 10, 50) < -10
