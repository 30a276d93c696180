"""Models of what listeners would say. Each takes mono audio at RATE."""

import warnings
from importlib.util import find_spec

import numpy as np
from pystoi import stoi as _stoi

from timbrel.evaluation.measures import Scores
from timbrel.runtime.engine import session  # noqa: F401  (turns telemetry off before DNSMOS loads)

RATE = 16000
HAS_PESQ = find_spec("pesq") is not None
HAS_MOS = find_spec("distillmos") is not None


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
    """Wide-band PESQ, of up to half a minute: its C code has room for only so many utterances."""
    import pesq as itu

    if not (output.any() and reference.any()):
        return None
    score = itu.pesq(RATE, reference, output, "wb", itu.PesqError.RETURN_VALUES)
    return float(score) if score > 0 else None  # its errors are negative


def dnsmos(samples: np.ndarray) -> Scores:
    """DNSMOS P.835, which needs no reference: overall, speech and background, each 1 to 5."""
    from speechmos import dnsmos as model

    scores = model.run(samples / max(1, abs(samples).max()), RATE)
    names = {"dnsmos": "ovrl_mos", "dnsmos_sig": "sig_mos", "dnsmos_bak": "bak_mos"}
    return {ours: float(scores[theirs]) for ours, theirs in names.items()}
