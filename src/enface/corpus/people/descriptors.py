"""What a worker keeps to recognise a face by. It stays in the store, and is in no list."""

import numpy as np

from enface.clip import Clip
from enface.corpus.store.facts import Store
from enface.datasets.identity import Traits


def describe_face(clip: Clip, face: int) -> dict[str, bytes]:
    """The recording's attachments for one person."""
    return stored_traits(face, Traits(clip.people[face - 1].look))


def stored_traits(face: int, traits: Traits) -> dict[str, bytes]:
    assert traits.face is not None
    return {_face_name(face): traits.face.astype("<f2").tobytes()}


def traits_of(store: Store, source: bytes, face: int) -> Traits:
    """What `describe_face` kept. Releases up to 0.2 kept nothing."""
    texture = store.attachment(source, _face_name(face))
    return Traits(np.frombuffer(texture, "<f2").astype(np.float32) if texture else None)


def _face_name(face: int) -> str:
    return f"/look/{face}"
