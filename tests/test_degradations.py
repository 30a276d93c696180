import numpy as np
import pytest
from helpers import band_db, db, lag, noise, snr

from timbrel.degradations import codecs, distortions, filters, rooms
from timbrel.degradations.chain import FaultProbabilities, degrade

NEVER = dict.fromkeys(FaultProbabilities.model_fields, 0)


@pytest.mark.parametrize("fault", [name for name in NEVER if name != "none"])
@pytest.mark.parametrize("seed", range(2))
def test_each_fault_changes_speech_repeatably_and_keeps_its_length(phrase, fault, seed):
    probabilities = FaultProbabilities(**NEVER | {fault: 1})
    first, second = (
        degrade(phrase.samples, 24000, np.random.default_rng(seed), probabilities, 0.1)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)
    assert (first.shape, first.dtype) == (phrase.samples.shape, np.float32)
    assert -10 < snr(first, phrase.samples) < 70


def test_no_fault_leaves_speech_alone(phrase):
    same = degrade(phrase.samples, 24000, np.random.default_rng(0), FaultProbabilities(none=1), 0.1)
    np.testing.assert_array_equal(same, phrase.samples)


@pytest.mark.parametrize(
    "fault", [codecs.codec, codecs.quantised_spectrum, distortions.mu_law, distortions.clip]
)
@pytest.mark.parametrize("seed", range(8))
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

    for fault in (filters.lowpass, filters.band_limit):
        assert change(fault, 100, 300) > -1 and change(fault, 11500, 12000) < -6
    assert change(filters.highpass, 3000, 9000) > -1 and change(filters.highpass, 10, 50) < -10


@pytest.mark.parametrize("seed", range(4))
def test_measured_room_starts_at_its_direct_sound(seed):
    recording = np.r_[np.zeros(500), 1, noise(9000, 0.05) * np.exp(-np.arange(9000) / 2000)]
    response = rooms.measured_response(recording, 24000, np.random.default_rng(seed))
    assert response[0] == 1 and not response[1:30].any()
    assert -15 <= 10 * np.log10(np.sum(response[1:] ** 2)) <= 5


@pytest.mark.parametrize("seed", range(4))
def test_compression_lifts_the_quiet_and_leaves_the_loud(seed):
    loud, quiet = noise(12000, 0.3), noise(72000, 0.001)
    lifted = distortions.compression(np.r_[loud, quiet], 24000, np.random.default_rng(seed))
    assert snr(lifted[:11000], loud[:11000]) > 60 and db(lifted[-12000:]) > db(quiet) + 5


def test_just_one_fault_is_drawn_by_its_probability():
    risks = FaultProbabilities().repeated(0).model_copy(update={"hum": 0.3, "clip": 0.1, "none": 1})
    rng = np.random.default_rng(0)
    drawn = [[name for name, risk in risks.just_one(rng) if risk] for _ in range(400)]
    assert drawn.count(["hum"]) + drawn.count(["clip"]) == 400
    assert 270 < drawn.count(["hum"]) < 330
