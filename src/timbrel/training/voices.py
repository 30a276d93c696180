"""The named voices of a Cotatron run: one for each speaker in its corpora."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from timbrel.dsp.envelope import NATIVE
from timbrel.errors import TimbrelError
from timbrel.runtime.melody import PitchRange, voiced_octaves
from timbrel.training.corpus import Clip, Corpus
from timbrel.training.recipe import Recipe
from timbrel.training.utterances import utterance
from timbrel.training.weights import starting_point

CLIPS_MEASURED = 8


def voice_of(clip: Clip) -> str:
    """The last part of the speaker's name, which for a plain folder is the folder's."""
    return clip.speaker.rpartition("/")[2]


def _voices_in(corpora: Sequence[Corpus]) -> dict[str, tuple[float, float]]:
    """The pitch range of each speaker that has transcripts."""
    clips = defaultdict(list)
    for corpus in corpora:
        for clip in filter(lambda clip: clip.text, corpus.index.clips):
            clips[voice_of(clip)].append((corpus, clip))
    voices = {}
    for name, own in sorted(clips.items()):
        some = own[:: 1 + len(own) // CLIPS_MEASURED]
        octaves = np.concatenate([voiced_octaves(utterance(*each, NATIVE, True)) for each in some])
        if not len(octaves):
            raise TimbrelError(f"the speaker {name!r} has no voiced speech")
        voices[name] = PitchRange.of(octaves)[:]
    return voices


def with_voices(recipe: Recipe, corpora: Sequence[Corpus], init: str | None) -> Recipe:
    """The recipe with the corpora's voices. A run that only adds voices keeps those of `init`."""
    if recipe.mode != "aligner" and init is None:
        raise TimbrelError("this stage of Cotatron needs --init, with a trained aligner")
    earlier = starting_point(init)[1] if init and recipe.mode == "voices" else {}
    voices = {name: tuple(each) for name, each in earlier.get("voices", {}).items()}
    network = recipe.network.model_copy(update={"voices": voices | _voices_in(corpora)})
    return recipe.model_copy(update={"network": network})
