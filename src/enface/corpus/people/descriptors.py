"""What a worker keeps to recognise a person by. It stays in the store, and is in no list."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from enface.clip import Clip
from enface.corpus.clips import CorpusClip
from enface.corpus.segments import Segment
from enface.corpus.store.facts import Store
from enface.datasets.identity import Traits
from enface.datasets.sounds import SAMPLE_RATE
from enface.media.audio import Sound
from enface.timeline.embedding import VoiceEmbedding, embed_speech
from enface.timeline.sync.spectrum import HOP

_MOST_HEARD_SECONDS = 10  # of each person in a recording
_LEAST_SYNC = 0.5  # for a clip's sound to count as its face's voice


def describe_face(
    clip: Clip, face: int, own: Sequence[tuple[Segment, CorpusClip]], sound: Sound | None
) -> dict[str, bytes]:
    """The recording's attachments for one person, whose segments and written clips are `own`."""
    # With too little speech to tell, the voice of a lone face is taken for its own.
    unknown = _LEAST_SYNC if len(clip.people) == 1 else 0.0
    rated = [(unknown if made.sync is None else made.sync, piece, made) for piece, made in own]
    surest = sorted((row for row in rated if row[0] >= _LEAST_SYNC), key=lambda row: -row[0])
    pieces = [(piece, made.seconds) for _, piece, made in surest]
    voice = _voice(clip, sound, pieces) if sound else None
    return stored_traits(face, Traits(clip.people[face - 1].look, voice))


def stored_traits(face: int, traits: Traits) -> dict[str, bytes]:
    assert traits.face is not None
    stored = {_face_name(face): traits.face.astype("<f2").tobytes()}
    return stored | ({_voice_name(face): traits.to_blobs()[1]} if traits.voice else {})


def traits_of(store: Store, source: bytes, face: int) -> Traits:
    """What `describe_face` kept. Release 0.3 kept no voice, and earlier ones no face either."""
    if not (texture := store.attachment(source, _face_name(face))):
        return Traits()
    heard = Traits.from_blobs(None, store.attachment(source, _voice_name(face)))
    return replace(heard, face=np.frombuffer(texture, "<f2").astype(np.float32))


def _voice(
    clip: Clip, sound: Sound, pieces: Sequence[tuple[Segment, float]]
) -> VoiceEmbedding | None:
    """That of the first seconds of some segments, each with its length."""
    parts, left = [], _MOST_HEARD_SECONDS * SAMPLE_RATE
    for segment, seconds in pieces:
        if length := min(round(seconds * SAMPLE_RATE), left):
            parts.append(segment.sound(sound).read_mono(SAMPLE_RATE, length=length))
            left -= length
    if not parts:
        return None
    samples, first, speech = np.concatenate(parts), pieces[0][0], None
    if len(parts) == 1 and first.is_whole and not (first.offset or first.drift):
        # The check of its lips has listened to this sound already.
        speech = clip._heard[0].prediction.audible_speech()[: len(samples) // HOP + 1]
    return embed_speech(samples, speech)


def _face_name(face: int) -> str:
    return f"/look/{face}"


def _voice_name(face: int) -> str:
    return f"/voice/{face}"
