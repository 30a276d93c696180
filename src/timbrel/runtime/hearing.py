"""How a converter hears speech, and how what it makes becomes sound again.

The papers' models hear and make a whole mel. The compact ones change only the filter: the vocoder
finds the pitch and the excitation of the input, and these are used again at the new pitch.
"""

from functools import cache

import numpy as np

from timbrel.bundle import open_bundle
from timbrel.dsp.envelope import NATIVE, common_input, envelope_of_spectrum, spreading
from timbrel.dsp.level import NOMINAL, frame_levels
from timbrel.dsp.voice import without_harmonics
from timbrel.runtime.session import Session
from timbrel.runtime.stages import Clock, Frames, Overlapped, Stage
from timbrel.runtime.synthesis import DRAFT_CONTEXT, DRAFT_INPUTS, HOPS_CONTEXT, draft, hops
from timbrel.runtime.workers import Workers

FLOOR = -8.5  # the quietest envelope that a converter hears, when speech is at the nominal level
MIDDLE_PITCH = 150 / NATIVE.rate
VOICING_BANDS = slice(2, 14)  # of the vocoder's controls: 100 to 850 Hz
PAUSE = 3.0  # nepers under the level of the speech at which a frame no longer counts as sounding


@cache
def shipped_vocoder() -> Session:
    return Session(open_bundle("vocoder"))


def voicing_of(controls: np.ndarray) -> np.ndarray:
    """(frames,): the pulses' share of the low bands' power."""
    pulse, _, noise = controls[:, :, 0, VOICING_BANDS].swapaxes(0, 1)
    return 0.5 + 0.5 * np.tanh(pulse - noise).mean(axis=1)


def hear(envelope: np.ndarray, vocoder: Session | None) -> Frames:
    """`envelope`, (frames, bands), and each frame's `level`.

    With a vocoder, the envelope loses its harmonics; `pitch`, `voicing` and `controls` come too.
    """
    heard = {"envelope": envelope, "level": frame_levels(envelope).astype(np.float32)}
    if vocoder is None:
        return heard
    found = vocoder.run_frames({"features": common_input(envelope, NATIVE)})
    return heard | {
        "envelope": without_harmonics(envelope, found["pitch"]),
        "pitch": found["pitch"],
        "voicing": voicing_of(found["controls"]),
        "controls": found["controls"],
    }


def features(heard: Frames, level: float) -> np.ndarray:
    """A converter's input: the envelope of speech at `level`, then any pitch and voicing."""
    envelope = np.logaddexp(heard["envelope"] - (level - NOMINAL), FLOOR)
    if "pitch" not in heard:
        return envelope.astype(np.float32)
    voicing = heard["voicing"] * (heard["level"] > level - PAUSE)
    melody = np.log2(heard["pitch"] / MIDDLE_PITCH) * voicing
    return np.column_stack([envelope, melody, voicing]).astype(np.float32)


def _refiltered(frames: Frames) -> Frames:
    spectrum = draft(frames)
    made = without_harmonics(envelope_of_spectrum(spectrum), frames["pitch"])
    return {"spectrum": spectrum * spreading(NATIVE)(np.exp(frames["wanted"] - made))}


def _refilter_controls(frames: Frames) -> Frames:
    change = frames["wanted"] - frames["envelope"]
    gain = (change[:, ::2] + change[:, 1::2]) / 2
    controls = frames["controls"].copy()
    controls[:, ::2] += gain[:, None, None]  # of the pulses and of the noise
    return {"controls": controls, "pitch": frames["pitch"], "wanted": frames["wanted"]}


def refiltering(workers: Workers) -> list[Stage]:
    """The stages from what was heard, with a new `pitch` and a `wanted` envelope, to `samples`."""
    return [
        _refilter_controls,
        Clock(),
        Overlapped(_refiltered, (*DRAFT_INPUTS, "wanted"), DRAFT_CONTEXT, workers),
        Overlapped(
            lambda frames: {"samples": hops(frames["spectrum"])},
            ["spectrum"],
            HOPS_CONTEXT,
            workers,
        ),
    ]
