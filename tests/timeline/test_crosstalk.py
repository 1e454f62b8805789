from types import SimpleNamespace

import numpy as np

from enface.diarization.transcription import without_crosstalk
from enface.text.words import TimedWord


def test_a_word_that_is_heard_in_two_turns_at_once_stays_with_the_main_voice():
    timeline = SimpleNamespace(
        speakers=[SimpleNamespace(name=name) for name in "ab"],
        turns=[SimpleNamespace(speaker=name) for name in "ab"],
        main_speakers=lambda: np.repeat([[0.9, 0.1], [0.2, 0.8]], 100, axis=0),
    )
    a = [TimedWord("Maybe", 1.0, 1.3), TimedWord("not", 1.4, 1.6), TimedWord("yes", 3.0, 3.2)]
    b = [TimedWord("maybe,", 1.05, 1.3), TimedWord("not", 2.4, 2.6), TimedWord("Yes.", 3.0, 3.2)]
    assert without_crosstalk([a, b], timeline) == [a[:2], b[1:]]
