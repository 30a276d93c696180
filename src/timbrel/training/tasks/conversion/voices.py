"""The named voices of a Cotatron run: one for each speaker in its corpora."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from timbrel.dsp.logmel import NATIVE
from timbrel.errors import TimbrelError
from timbrel.runtime.conversion.pitch import PitchRange, voiced_octaves
from timbrel.training.checkpoints.weights import starting_point
from timbrel.training.data.corpus import Corpus
from timbrel.training.data.layouts import named_folder
from timbrel.training.data.sampler import Clips, clips_of
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.conversion.features import utterance

CLIPS_MEASURED = 8


def voice_names(clips: Clips) -> dict[str, str]:
    """Each speaker's voice: the last part of their name, or all of it if that part is shared."""
    own = {
        (corpus, clip.speaker): named_folder(PurePosixPath(clip.speaker)).name or clip.speaker
        for corpus, clip in clips
    }
    uses = Counter((corpus, name) for (corpus, _), name in own.items())
    return {
        speaker: name if uses[corpus, name] == 1 else speaker
        for (corpus, speaker), name in own.items()
    }


def _voices_in(corpora: Sequence[Corpus]) -> dict[str, tuple[float, float]]:
    """The pitch range of each speaker that has transcripts."""
    names, clips = voice_names(clips_of(corpora)), defaultdict(list)
    for corpus, clip in clips_of(corpora):
        if clip.text:
            clips[names[clip.speaker]].append((corpus, clip))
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
