"""From the classifier's logits to steady decisions, and from those to a timeline.

Each label is a two-state hidden Markov chain, decoded by Viterbi's method, once strictly and once
leniently. The strict one says whether a sound is there, and the lenient one how far it reaches. A
live stream has only the forward pass.
"""

from itertools import pairwise

import numpy as np

from timbrel.dsp.arrays import windows
from timbrel.dsp.timeline import LABELS, STEP_S
from timbrel.runtime.diagnostics.diagnosis import Kind, Span

# For each label: the strict and the lenient bias of its logits; what each of those loses while
# someone speaks, since damaged speech passes for many things; and the evidence for a change.
_RULES = {
    "speech": (1.5, 1.5, 0, 0, 4),
    "music": (-0.7, 2.3, 3, 0, 12),
    "singing": (1.5, 4, 1.5, 0, 8),
    "other": (2.8, 3.5, 3, 1.5, 5),
    "overlap": (0.3, 2.7, 0, 0, 4),
    "whisper": (1.5, 3, 0, 0, 4),
}
BIASES, DOUBTS, (COST,) = np.split(np.transpose([_RULES[label] for label in LABELS]), [2, 4])
# A live stream has no hindsight, so it leans towards keeping: these are added to its logits.
_LEANING = {"music": 1.3, "singing": 0.5, "other": 0.7, "whisper": 0.7}
LIVE_BIASES = np.array([_LEANING.get(label, 0) for label in LABELS])
SUREST = 4  # no one step counts for more
PRECEDENCE: tuple[Kind, ...] = ("singing", "music", "other", "overlap", "whisper", "speech")
MARGIN = 2  # steps added to each end of any sound


class Evidence:
    """The forward pass: (steps, labels) logits -> (steps, 2, labels), each label's leads.

    A sound needs as much evidence at a recording's start as anywhere else.
    """

    def __init__(self) -> None:
        self._lead = np.stack([-COST * (np.array(LABELS) != "speech"), 0 * COST])

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        speaking = (logits[:, LABELS.index("speech"), None, None] / 2).clip(0, 1)
        leads = (logits[:, None] + BIASES - DOUBTS * speaking).clip(-SUREST, SUREST)
        for lead in leads:
            lead += np.minimum(np.maximum(self._lead, -COST), COST)
            self._lead = lead
        return leads


class Latch:
    """Leads -> (steps, labels) of bool: from when the strict holds, while the lenient does."""

    def __init__(self) -> None:
        self._on = np.zeros(len(LABELS), bool)

    def __call__(self, leads: np.ndarray) -> np.ndarray:
        strict, states = (leads > 0).swapaxes(0, 1)
        for sure, state in zip(strict, states, strict=True):
            state &= sure | self._on
            self._on = state
        return states


def decided(leads: np.ndarray) -> np.ndarray:
    """All the leads -> (steps, labels) of bool. Each step follows the next that is beyond doubt."""
    sure = abs(leads) >= COST
    sure[-1] = True
    places = np.where(sure, np.arange(len(leads))[:, None, None], len(leads))
    paths = np.take_along_axis(leads, np.minimum.accumulate(places[::-1])[::-1], axis=0)
    return Latch()(paths) | Latch()(paths[::-1])[::-1]


def spans_of(states: np.ndarray, start: float, end: float) -> tuple[Span, ...]:
    """(steps, labels) of what is there -> the timeline from the second `start` to `end`."""
    ranked = states[:, [LABELS.index(kind) for kind in PRECEDENCE]]
    kinds = np.where(ranked.any(axis=1), ranked.argmax(axis=1), len(PRECEDENCE))
    names: tuple[Kind, ...] = (*PRECEDENCE, "silence")
    speaks = ranked[:, PRECEDENCE.index("overlap") :].any(axis=1)
    firsts = np.flatnonzero(np.diff(2 * kinds + speaks, prepend=-1))
    edges = [*(start + STEP_S * firsts).tolist(), end]
    return tuple(
        Span(*times, names[kinds[first]], bool(speaks[first]))
        for first, times in zip(firsts, pairwise(edges), strict=True)
    )


def widened(states: np.ndarray) -> np.ndarray:
    return windows(np.pad(states.T, ((0, 0), (MARGIN, MARGIN))), 2 * MARGIN + 1).any(axis=2).T
