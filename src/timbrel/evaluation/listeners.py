"""Models of what listeners would say. Each takes mono audio at RATE."""

import warnings
from importlib.util import find_spec

import numpy as np
from pystoi import stoi as _stoi

from timbrel.evaluation.measures import Scores
from timbrel.runtime import session  # noqa: F401  (turns telemetry off before DNSMOS loads)

RATE = 16000
HAS_PESQ = find_spec("pesq") is not None
PESQ_PIECE = 20 * RATE  # its C code has room for only so many utterances


def stoi(output: np.ndarray, reference: np.ndarray) -> float | None:
    if len(reference) < RATE // 2 or not reference.any():
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)  # it warns when there is too little speech
        try:
            return float(_stoi(reference, output, RATE))
        except RuntimeWarning:
            return None


def pesq(output: np.ndarray, reference: np.ndarray) -> float | None:
    """Wide-band PESQ; for long audio, the mean over pieces."""
    import pesq as itu

    scores = []
    pieces = 1 + len(reference) // PESQ_PIECE
    for ours, theirs in np.array_split(np.stack([output, reference]), pieces, axis=1):
        if ours.any() and theirs.any():
            scores.append(itu.pesq(RATE, theirs, ours, "wb", itu.PesqError.RETURN_VALUES))
    scores = [score for score in scores if score > 0]  # its errors are negative
    return float(np.mean(scores)) if scores else None


def dnsmos(samples: np.ndarray) -> Scores:
    """DNSMOS P.835, which needs no reference: overall, speech and background, each 1 to 5."""
    from speechmos import dnsmos as model

    scores = model.run(samples / max(1, abs(samples).max()), RATE)
    names = {"dnsmos": "ovrl_mos", "dnsmos_sig": "sig_mos", "dnsmos_bak": "bak_mos"}
    return {ours: float(scores[theirs]) for ours, theirs in names.items()}
