"""Why a clip is left out of a corpus. The code is stored, and the words are for people."""

from enum import StrEnum

SHORTEST_SECONDS = 0.8


class Cause(StrEnum):
    """Why a clip is left out of a corpus. `words` says it as the manifest does."""

    NO_SPEECH = "no-speech"
    NO_FACE = "no-face"
    OUT_OF_VIEW = "out-of-view"
    OVERLAPPED = "overlapped"
    TOO_SHORT = "too-short"
    NO_WORDS = "no-words"
    SUBTITLE_ACROSS_EDGE = "subtitle-across-edge"
    NO_WORD_TIMES = "no-word-times"
    UNUSABLE_LIPS = "unusable-lips"
    SMALL_FACE = "small-face"
    BLURRED = "blurred"
    TURNED = "turned"
    NOT_AS_RELEASED = "not-as-released"
    DUBBED = "dubbed"
    UNSURE_SPEAKER = "unsure-speaker"
    TOO_MANY_WORDS = "too-many-words"
    WRONG_LABEL = "wrong-label"
    UNREAD_NUMBER = "unread-number"
    OTHER_LANGUAGE = "other-language"
    DROPPED = "dropped"
    DUPLICATE = "duplicate"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Cause.NO_SPEECH: "no speech is heard",
    Cause.NO_FACE: "off screen: no usable face is in view",
    Cause.OUT_OF_VIEW: "off screen: the face is out of view",
    Cause.OVERLAPPED: "overlapped: two voices at once",
    Cause.TOO_SHORT: f"too short: under {SHORTEST_SECONDS} s",
    Cause.NO_WORDS: "unlabelled: no words",
    Cause.SUBTITLE_ACROSS_EDGE: "unlabelled: a subtitle runs across its edge",
    Cause.NO_WORD_TIMES: "unlabelled: this layout needs word times, and 1.2 s around each",
    Cause.UNUSABLE_LIPS: "unusable lips: confidence is below the threshold",
    Cause.SMALL_FACE: "small face: face_size is below the threshold",
    Cause.BLURRED: "blurred: sharpness is below the threshold",
    Cause.TURNED: "turned away: the turn is above the threshold",
    Cause.NOT_AS_RELEASED: "not as released: its face or its sound is not the manifest's",
    Cause.DUBBED: "dubbed or off screen: sync is below the threshold",
    Cause.UNSURE_SPEAKER: "unsure who speaks: sync is below the threshold",
    Cause.TOO_MANY_WORDS: "wrong label: nobody could say it in the time",
    Cause.WRONG_LABEL: "wrong label: text_score is below the threshold",
    Cause.UNREAD_NUMBER: "unsure label: it does not show how a number or an abbreviation was said",
    Cause.OTHER_LANGUAGE: "another language is spoken",
    Cause.DROPPED: "dropped: corrections.csv says so",
    Cause.DUPLICATE: "duplicate: it is a copy of an earlier clip",
}
UNLABELLED = frozenset({Cause.NO_WORDS, Cause.SUBTITLE_ACROSS_EDGE})
"""A segment with one of these lacks only its words. It is cut all the same, and held."""
