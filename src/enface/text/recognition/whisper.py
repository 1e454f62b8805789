"""Whisper (Radford et al., 2022) on CTranslate2, a batch of windows of up to 30 s at a time."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from enface.core.arrays import Floats
from enface.core.devices import choose_device
from enface.core.errors import SetupError
from enface.text.alignment.readings import SIGNS
from enface.text.recognition.models import converted_whisper
from enface.text.words import TimedWord
from enface.timeline.sync.spectrum import RATE

WINDOW_SECONDS = 30
_MEL_HOP = 160
_STEP_SECONDS = 0.02
_LOOP_RATIO = 2.4  # text that compresses better is one phrase over and over
_MAX_TOKENS = 448
# The tokens' mean log probability must be higher where Whisper doubts that anyone speaks.
_NO_SPEECH_CHANCE = 0.6
_LEAST_LOG_PROBABILITY = -1.5
_LEAST_LOG_PROBABILITY_IN_DOUBT = -0.6
# A second or two of speech says little. This is the prior of a language that is not expected.
_UNEXPECTED_LANGUAGE = 0.05
_UNEXPECTED_WELSH = _UNEXPECTED_LANGUAGE / 200  # it takes British accents for Welsh, by 50 to 1
UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "my", "km", "bo"})
_REMARK = re.compile(r"\[[^]]*\]|\([^)]*\)|\*[^*]*\*|♪[^♪]*♪?")


class Decoded(NamedTuple):
    """One window's `text`, with Whisper's case, punctuation and digits, and its mean `certainty`.

    `words` has Whisper's own times and probabilities, if those were asked for.
    """

    text: str
    language: str
    certainty: float = 0.0
    words: Sequence[TimedWord] = ()


class Whisper:
    """A model from the model hub or from a folder. Use `load_whisper`."""

    def __init__(self, name: str, device: str, threads: int) -> None:
        import ctranslate2
        from tokenizers import Tokenizer
        from transformers import WhisperFeatureExtractor

        folder, place = converted_whisper(name), choose_device(device)
        is_gpu = place.type == "cuda"  # CTranslate2 knows no other kind
        try:
            self._tokenizer: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._model = ctranslate2.models.Whisper(
                str(folder),
                "cuda" if is_gpu else "cpu",
                device_index=(place.index or 0) * is_gpu,
                compute_type="auto",
                intra_threads=threads,
            )
        except Exception as error:  # the tokenizer raises nothing narrower
            raise SetupError(f"{folder}: holds no Whisper model that can run: {error}") from error
        self._extractor = WhisperFeatureExtractor(feature_size=self._model.n_mels)
        self._end: Any = self._tokenizer.token_to_id("<|endoftext|>")

    def decode(
        self,
        windows: Sequence[Floats],
        expected: Mapping[str, float],
        *,
        spells_numbers: bool = False,
        times_english: bool = False,
    ) -> list[Decoded]:
        """Of 16 kHz sound. `expected` has the prior chances of some languages, by their codes.

        Words are timed in every language but English, which has a better aligner as a rule.
        """
        encoded = self._encoded(windows, WINDOW_SECONDS * RATE)
        languages = [max(own, key=own.__getitem__) for own in self._languages(encoded, expected)]
        results = self._model.generate(
            encoded,
            [self._prompt(language) for language in languages],  # without timestamps it stops early
            beam_size=1,
            max_length=_MAX_TOKENS,
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=[-1, *(self._sign_tokens if spells_numbers else ())],
        )
        tokens = [self._spoken_tokens(result) for result in results]
        found = [
            Decoded(
                _REMARK.sub(" ", self._tokenizer.decode(own)),
                language,
                float(np.exp(result.scores[0])),
            )
            for own, language, result in zip(tokens, languages, results, strict=True)
        ]
        for language in set(languages) - (set() if times_english else {"en"}):
            frames = [len(window) // _MEL_HOP for window in windows]
            texts = [own if languages[k] == language else [] for k, own in enumerate(tokens)]
            aligned = self._model.align(encoded, self._prompt(language), texts, frames)
            for place, (own, result) in enumerate(zip(texts, aligned, strict=True)):
                if own:
                    words = list(self._timed(own, result, language))
                    found[place] = found[place]._replace(words=words)
        return found

    def language_chances(self, samples: Floats, expected: Mapping[str, float]) -> dict[str, float]:
        """Of a few seconds. They are not padded to a window, which is quick but less sure."""
        return self._languages(self._encoded([samples], len(samples)), expected)[0]

    def _encoded(self, windows: Sequence[Floats], length: int) -> Any:
        from ctranslate2 import StorageView

        options: dict[str, Any] = {
            "sampling_rate": RATE,
            "max_length": length,
            "return_tensors": "np",
        }
        features = self._extractor(list(windows), **options)["input_features"]
        return self._model.encode(StorageView.from_array(np.ascontiguousarray(features)))

    def _languages(self, encoded: Any, expected: Mapping[str, float]) -> list[dict[str, float]]:
        if not self._model.is_multilingual:
            return [{"en": 1.0}] * encoded.shape[0]
        found = []
        for chances in self._model.detect_language(encoded):
            odds = {}
            for token, chance in chances:
                code = token.strip("<|>")
                unexpected = _UNEXPECTED_WELSH if code == "cy" else _UNEXPECTED_LANGUAGE
                odds[code] = chance * (expected.get(code, 0) + unexpected)
            found.append({code: own / sum(odds.values()) for code, own in odds.items()})
        return found

    def _prompt(self, language: str) -> list[int]:
        task = [f"<|{language}|>", "<|transcribe|>"] if self._model.is_multilingual else []
        return [self._tokenizer.token_to_id(token) for token in ("<|startoftranscript|>", *task)]

    @cached_property
    def _sign_tokens(self) -> list[int]:
        """Without these, Whisper spells numbers and amounts as they were said."""
        texts = self._tokenizer.decode_batch([[token] for token in range(self._end)])
        return [token for token, text in enumerate(texts) if SIGNS.search(text)]

    def _spoken_tokens(self, result: Any) -> list[int]:
        """None at all if Whisper is unsure of them, or is stuck in a loop."""
        tokens = [token for token in result.sequences_ids[0] if token < self._end]
        is_in_doubt = result.no_speech_prob > _NO_SPEECH_CHANCE
        least = _LEAST_LOG_PROBABILITY_IN_DOUBT if is_in_doubt else _LEAST_LOG_PROBABILITY
        return (
            tokens
            if result.scores[0] >= least and not is_a_loop(self._tokenizer.decode(tokens))
            else []
        )

    def _timed(self, tokens: Sequence[int], result: Any, language: str) -> Iterator[TimedWord]:
        """By the decoder's attention. A token lasts until the next one begins."""
        places, steps = np.array(result.alignments).T
        times = steps[np.searchsorted(places, range(len(tokens) + 1)).clip(max=len(places) - 1)]

        def text(group: Sequence[int]) -> str:
            return self._tokenizer.decode([tokens[k] for k in group])

        groups: list[list[int]] = []
        for place in range(len(tokens)):
            is_new = not groups or text([place]).startswith(" ")
            is_whole = not is_new and not text(groups[-1]).endswith("\ufffd")
            if is_new or (language in UNSPACED_LANGUAGES and is_whole and text([place]).isalpha()):
                groups.append([])
            groups[-1].append(place)
        remarks = [match.span() for match in _REMARK.finditer(text(range(len(tokens))))]
        letters = np.cumsum([len(text(group)) for group in groups])
        for group, end in zip(groups, letters.tolist(), strict=True):
            # Punctuation takes up the pause after its word.
            spoken = [k for k in group if text([k]).strip() not in ",.?!;:"] or group
            start, stop = (times[[spoken[0], spoken[-1] + 1]] * _STEP_SECONDS).tolist()
            chance = float(np.mean([result.text_token_probs[k] for k in spoken]))
            if not any(first < end <= last for first, last in remarks):
                yield TimedWord(text(group).strip(), start, stop, round(chance, 3))


@lru_cache(maxsize=1)
def load_whisper(name: str, device: str, threads: int) -> Whisper:
    """Loaded once a process."""
    return Whisper(name, device, threads)


def is_a_loop(text: str) -> bool:
    letters = bytes(ord(letter) % 256 for letter in text)  # a byte each, in any script
    return len(letters) > _LOOP_RATIO * len(zlib.compress(letters))
