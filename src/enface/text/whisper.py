"""Transcripts with word times, by Whisper (Radford et al., 2022)."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from enface.core.arrays import Floats, Mask
from enface.core.errors import SetupError
from enface.core.files import PathLike
from enface.text.hub import faster_precision, pretrained, require_transformers
from enface.text.languages import Language
from enface.text.spoken import SIGNS
from enface.text.words import TimedWord, split_words
from enface.timeline.sync.predictor import load_predictor
from enface.timeline.sync.spectrum import FRAME_RATE, HOP, RATE

DEFAULT_WHISPER = "small"
WINDOW_SECONDS = 30
_SIZES = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v\d)?(-turbo)?")
# Whisper writes words for any sound, so there must be so much speech, and some at each word.
_LEAST_SPEECH_SECONDS, _WORD_REACH_SECONDS = 0.3, 0.3
# After more silence than this, Whisper mistakes the language. More speech than this after its
# last word means that it stopped early.
_LEAD_SECONDS, _UNHEARD_SECONDS = 1.0, 1.0
_LOOP_RATIO = 2.4  # text that compresses better is one phrase over and over
# Outside English, a letter may take three tokens.
_TOKENS_A_SECOND, _ENGLISH_TOKENS_A_SECOND, _MOST_TOKENS = 48, 12, 400
# The words' mean log probability must be higher where Whisper doubts that anyone speaks.
_NO_SPEECH, _LEAST_LOG_PROBABILITY, _LEAST_LOG_PROBABILITY_IN_DOUBT = 0.6, -1.5, -0.6
# A second or two of speech says little. This is the prior of a language that is not expected.
_UNEXPECTED_LANGUAGE = 0.05
# It takes British accents for Welsh, by up to 50 to 1.
_UNEXPECTED_WELSH = _UNEXPECTED_LANGUAGE / 200
_UNSPACED_LANGUAGES = {"zh", "yue", "ja", "th", "lo", "my", "km", "bo"}
_CHARACTER = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


class Heard(NamedTuple):
    """The `words` in the first `seconds` of some sound, and Whisper's `certainty` from 0 to 1."""

    seconds: float
    words: tuple[TimedWord, ...] = ()
    language: str = ""
    certainty: float = 0.0


@dataclass(frozen=True)
class WhisperChoice:
    """A model's `name` on the hub or its folder, and the code of a `language` if it is known."""

    name: str
    language: str | None

    @classmethod
    def of(cls, model: PathLike, language: str | None) -> Self:
        """Check that Whisper can run. `model` may be a size, and `language` a name."""
        require_transformers("transcribing")
        name = str(Path(model).resolve()) if Path(model).is_dir() else str(model)
        name = f"openai/whisper-{name.lower()}" if _SIZES.fullmatch(name.lower()) else name
        if (Path(name).is_absolute() or name.startswith(".")) and not Path(name).is_dir():
            raise SetupError(f"{name}: no such folder")
        return cls(name, language and Language.of(language).code)

    @property
    def label(self) -> str:
        """How a manifest names it: without the folders above it."""
        return f"model: {Path(self.name).name if Path(self.name).is_absolute() else self.name}"


class Whisper:
    """A model from the model hub or from a folder. Use `load_whisper`."""

    def __init__(self, name: str) -> None:
        self._model = pretrained("WhisperForConditionalGeneration", name).requires_grad_(False)
        self._processor = pretrained("WhisperProcessor", name)
        self._tokenizer, settings = self._processor.tokenizer, self._model.generation_config
        if not hasattr(settings, "no_timestamps_token_id"):
            raise SetupError(f"{name}: lacks Whisper's generation_config.json")
        tokens = settings.lang_to_id if getattr(settings, "is_multilingual", False) else {}
        self._languages = {token.strip("<|>"): number for token, number in tokens.items()}
        # Without the tokens that hold signs, Whisper spells numbers and amounts as they were said.
        texts = self._tokenizer.batch_decode([[k] for k in range(self._tokenizer.eos_token_id)])
        signs = [token for token, text in enumerate(texts) if SIGNS.search(text)]
        settings.suppress_tokens = sorted({*(settings.suppress_tokens or ()), *signs})
        if not getattr(settings, "alignment_heads", None):  # as OpenAI does: the later layers
            layers, heads = (
                self._model.config.decoder_layers,
                self._model.config.decoder_attention_heads,
            )
            settings.alignment_heads = [
                [layer, head] for layer in range(layers // 2, layers) for head in range(heads)
            ]

    def hear(self, samples: Floats, expected: Mapping[str, float]) -> Heard:
        """The start of at most half a minute of 16 kHz sound. Call it again for any that is left.

        `expected` has the prior chances of some languages, by their codes. Silence, noise and
        music have no words.
        """
        speech, seconds = load_predictor().predict([samples]).speech > 0.5, len(samples) / RATE
        if speech.sum() < _LEAST_SPEECH_SECONDS * FRAME_RATE:
            return Heard(seconds)
        if (silence := int(speech.argmax()) * HOP / RATE) > _LEAD_SECONDS:
            return Heard(silence - _WORD_REACH_SECONDS)
        options = {"sampling_rate": RATE, "return_tensors": "pt", "return_attention_mask": True}
        inputs = self._processor.feature_extractor(samples, **options)
        encoded = self._encoded(inputs["input_features"])
        language = self._language(encoded, expected)
        pace = _ENGLISH_TOKENS_A_SECOND if language == "en" else _TOKENS_A_SECOND
        found = self._model.generate(
            **inputs,
            encoder_outputs=encoded,
            **({"language": language, "task": "transcribe"} if self._languages else {}),
            return_timestamps=True,  # without them, the smaller models stop early
            return_token_timestamps=True,
            force_unique_generate_call=True,
            max_new_tokens=min(round(pace * seconds) + 12, _MOST_TOKENS),
        )
        tokens, times = found["sequences"][0].tolist(), found["token_timestamps"][0].tolist()
        timed = list(self._timed(tokens, times, is_spaced=language not in _UNSPACED_LANGUAGES))
        no_speech, usual = self._doubts(found["sequences"], encoded)
        least = (
            _LEAST_LOG_PROBABILITY_IN_DOUBT if no_speech > _NO_SPEECH else _LEAST_LOG_PROBABILITY
        )
        if not usual >= least or _is_no_sentence("".join(word.text for word in timed)):
            return Heard(seconds, language=language)
        plain = [part for word in timed for part in _plain(word, seconds)]
        words = tuple(filter(None, (_as_heard(word, speech) for word in plain)))
        if seconds == WINDOW_SECONDS and len(words) > 1:  # the last may have been cut off
            seconds, words = max(words[-1].start, _LEAD_SECONDS), words[:-1]
        elif words and speech[round(words[-1].end * FRAME_RATE) :].sum() > (
            _UNHEARD_SECONDS * FRAME_RATE
        ):
            seconds = max(words[-1].end, _LEAD_SECONDS)
        return Heard(seconds, words, language, float(np.exp(usual)))

    def _encoded(self, features: Any) -> Any:
        """Most of the work, since Whisper hears half a minute however short the speech is."""
        # Word times need the decoder's attention, so `generate` switches to the slow kind.
        self._model.set_attn_implementation("sdpa")
        with faster_precision():
            encoded = self._model.get_encoder()(features)
        encoded.last_hidden_state = encoded.last_hidden_state.float()
        return encoded

    def _language(self, encoded: Any, expected: Mapping[str, float]) -> str:
        import torch

        if not self._languages:
            return "en"
        start = torch.tensor([[self._model.generation_config.decoder_start_token_id]])
        logits = self._model(encoder_outputs=encoded, decoder_input_ids=start).logits[0, 0].numpy()

        def log_odds(code: str) -> float:
            unexpected = _UNEXPECTED_WELSH if code == "cy" else _UNEXPECTED_LANGUAGE
            return logits[self._languages[code]] + np.log(expected.get(code, 0) + unexpected)

        return max(self._languages, key=log_odds)

    def _doubts(self, tokens: Any, encoded: Any) -> tuple[float, float]:
        """The chance that no one speaks, and the mean log probability of the text's tokens."""
        logits = self._model(encoder_outputs=encoded, decoder_input_ids=tokens[:, :-1]).logits[0]
        settings = self._model.generation_config
        no_speech = logits[0].softmax(-1)[settings.no_timestamps_token_id - 1]
        logits[:, settings.suppress_tokens] = -np.inf  # or a spelled number would count as a doubt
        scores = logits.log_softmax(-1)
        is_text = tokens[0, 1:] < self._tokenizer.eos_token_id
        return float(no_speech), float(scores.gather(1, tokens[0, 1:, None])[is_text].mean())

    def _timed(
        self, tokens: Sequence[int], times: Sequence[float], *, is_spaced: bool
    ) -> Iterator[TimedWord]:
        """A token ends at its time, and starts at that of the one before."""

        def text(places: Sequence[int]) -> str:
            return self._tokenizer.decode([tokens[k] for k in places])

        groups: list[list[int]] = []
        for place, token in enumerate(tokens):
            if token < self._tokenizer.eos_token_id:
                is_new = not groups or text([place]).startswith(" ")
                if is_new or not (is_spaced or text(groups[-1]).endswith("\ufffd")):
                    groups.append([])
                groups[-1].append(place)
        for group in groups:
            # Punctuation takes up the pause after its word.
            spoken = [k for k in group if text([k]).strip() not in ",.?!;:"] or group
            yield TimedWord(text(group), times[max(spoken[0] - 1, 0)], times[spoken[-1]])


@lru_cache(maxsize=1)
def load_whisper(name: str) -> Whisper:
    """Loaded once a process."""
    return Whisper(name)


def _is_no_sentence(text: str) -> bool:
    """Whether it is a loop, or a remark such as [music]."""
    letters = bytes(ord(letter) % 256 for letter in text)  # a byte each, in any script
    is_a_loop = len(letters) > _LOOP_RATIO * len(zlib.compress(letters))
    return is_a_loop or bool(re.fullmatch(r"\s*(\[.*\]|\(.*\)|\*.*\*|♪.*)\s*", text))


def _plain(word: TimedWord, seconds: float) -> list[TimedWord]:
    """As the plain words that a transcript has. Those of one token share its time."""
    parts = split_words(_CHARACTER.sub(r" \g<0> ", word.text))
    start = max(min(word.start, seconds - 0.08), 0)
    edges = np.linspace(start, max(min(word.end, seconds), start + 0.04), len(parts) + 1).round(3)
    return [TimedWord(part, float(edges[k]), float(edges[k + 1])) for k, part in enumerate(parts)]


def _as_heard(word: TimedWord, speech: Mask) -> TimedWord | None:
    """Without the pause that Whisper counts to it. None if no one speaks anywhere near it."""
    times = np.flatnonzero(speech) / FRAME_RATE
    inside = times[(word.start <= times) & (times < word.end)]
    if len(inside):
        end = min(inside[-1] + 1 / FRAME_RATE, word.end)
        return TimedWord(word.text, round(float(inside[0]), 3), round(float(end), 3))
    is_near = (word.start - _WORD_REACH_SECONDS < times) & (times < word.end + _WORD_REACH_SECONDS)
    return word if is_near.any() else None
