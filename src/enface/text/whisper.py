"""Transcripts with word times, by Whisper (Radford et al., 2022)."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from enface.core.arrays import Floats, Mask
from enface.core.errors import SetupError, UsageError
from enface.core.files import PathLike
from enface.face.voice.predictor import load_predictor
from enface.face.voice.spectrum import FRAME_RATE, RATE
from enface.text.words import TimedWord, split_words

DEFAULT_WHISPER = "small"
WINDOW_SECONDS = 30
_SIZES = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v\d)?(-turbo)?")
# Whisper writes words for any sound, so there must be so much speech, and some at each word.
_LEAST_SPEECH_SECONDS, _WORD_REACH_SECONDS = 0.3, 0.3
# Text that compresses better, or has more tokens a second, is one phrase over and over.
_LOOP_RATIO, _TOKENS_A_SECOND = 2.4, 12
_NO_SPEECH, _LEAST_LOG_PROBABILITY = 0.6, -1.5
# Without tokens that hold these, Whisper spells numbers and amounts as they were said.
_UNSPOKEN_SIGNS = re.compile(r"[\d%$£€&]")


@dataclass(frozen=True)
class WhisperChoice:
    """A model's `name` on the hub or its folder, and the code of a `language` if it is known."""

    name: str
    language: str | None

    @classmethod
    def of(cls, model: PathLike, language: str | None) -> Self:
        """Check that Whisper can run. `model` may be a size, and `language` a name."""
        if missing := [name for name in ("torch", "transformers") if not find_spec(name)]:
            raise SetupError(
                f"transcribing needs {', '.join(missing)}; in your clone of enface, "
                'run: pip install ".[transcribe]"'
            )
        name = str(Path(model).resolve()) if Path(model).is_dir() else str(model)
        name = f"openai/whisper-{name.lower()}" if _SIZES.fullmatch(name.lower()) else name
        return cls(name, language and _language_code(language))

    @property
    def language_names(self) -> set[str]:
        """What a subtitle file's name may call the language, such as de, ger or german."""
        from transformers.models.whisper.tokenization_whisper import LANGUAGES

        if self.language is None:
            return set()
        return {self.language, LANGUAGES[self.language], LANGUAGES[self.language][:3]}

    @property
    def label(self) -> str:
        """How a manifest names it: without the folders above it."""
        return f"model: {Path(self.name).name if Path(self.name).is_absolute() else self.name}"


def _language_code(language: str) -> str:
    from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

    code = TO_LANGUAGE_CODE.get(language.lower(), language.lower())
    if code not in LANGUAGES:
        raise UsageError(f"`language` must be one such as en or German, not {language!r}")
    return code


class Whisper:
    """A model from the model hub or from a folder. Use `load_whisper`."""

    def __init__(self, name: str) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.WhisperProcessor.from_pretrained(name)
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
                name, use_safetensors=True, dtype="float32"
            )
        except (OSError, ValueError) as error:
            raise SetupError(f"{name}: this Whisper model cannot be fetched or opened") from error
        self._model.requires_grad_(False)
        self._is_multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        tokenizer, settings = self._processor.tokenizer, self._model.generation_config
        texts = tokenizer.batch_decode([[token] for token in range(tokenizer.eos_token_id)])
        signs = [token for token, text in enumerate(texts) if _UNSPOKEN_SIGNS.search(text)]
        settings.suppress_tokens = sorted({*(settings.suppress_tokens or ()), *signs})

    def language(self, samples: Floats) -> str:
        """The code of the language in the first half minute of 16 kHz sound."""
        if not self._is_multilingual:
            return "en"
        encoded = self._encoded(self._inputs(samples)["input_features"])
        (token,) = self._model.detect_language(encoder_outputs=encoded)
        return str(self._processor.tokenizer.convert_ids_to_tokens(int(token))).strip("<|>")

    def words(self, samples: Floats, language: str) -> tuple[TimedWord, ...]:
        """The words in at most half a minute of 16 kHz sound. None in silence, noise or music."""
        speech, seconds = load_predictor().predict([samples]).speech > 0.5, len(samples) / RATE
        if speech.sum() < _LEAST_SPEECH_SECONDS * FRAME_RATE:
            return ()
        task = {"language": language, "task": "transcribe"} if self._is_multilingual else {}
        inputs = self._inputs(samples)
        encoded = self._encoded(inputs["input_features"])
        found = self._model.generate(
            **inputs,
            encoder_outputs=encoded,
            **task,
            return_token_timestamps=True,
            force_unique_generate_call=True,
            max_new_tokens=min(round(_TOKENS_A_SECOND * seconds) + 8, 400),
        )
        text, words = self._timed(
            found["sequences"][0].tolist(), found["token_timestamps"][0].tolist()
        )
        is_a_loop = len(text.encode()) > _LOOP_RATIO * len(zlib.compress(text.encode()))
        is_a_remark = re.fullmatch(r"\s*(\[.*\]|\(.*\)|\*.*\*|♪.*)\s*", text)
        if is_a_loop or is_a_remark or self._is_invented(found["sequences"], encoded):
            return ()
        plain = [part for word in words for part in _plain(word, seconds)]
        return tuple(filter(None, (_as_heard(word, speech) for word in plain)))

    def _encoded(self, features: Any) -> Any:
        """Most of the work, since Whisper hears half a minute however short the speech is."""
        import torch

        # Word times need the decoder's attention, so `generate` switches to the slow kind.
        self._model.set_attn_implementation("sdpa")
        is_faster = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # no public test
        with torch.autocast("cpu", torch.bfloat16, enabled=is_faster):
            encoded = self._model.get_encoder()(features)
        encoded.last_hidden_state = encoded.last_hidden_state.float()
        return encoded

    def _is_invented(self, tokens: Any, encoded: Any) -> bool:
        """Whether the model itself doubts that anyone speaks, or doubts its words."""
        logits = self._model(encoder_outputs=encoded, decoder_input_ids=tokens[:, :-1]).logits[0]
        scores, settings = logits.log_softmax(-1), self._model.generation_config.to_dict()
        no_speech = scores[0, settings["no_timestamps_token_id"] - 1].exp()
        is_text = tokens[0, 1:] < self._processor.tokenizer.eos_token_id
        usual = scores.gather(1, tokens[0, 1:, None])[is_text].mean()
        return bool(no_speech > _NO_SPEECH or usual < _LEAST_LOG_PROBABILITY)

    def _inputs(self, samples: Floats) -> dict[str, Any]:
        options = {"return_tensors": "pt", "return_attention_mask": True}
        return dict(self._processor.feature_extractor(samples, sampling_rate=RATE, **options))

    def _timed(self, tokens: Sequence[int], times: Sequence[float]) -> tuple[str, list[TimedWord]]:
        """A token ends at its time, and starts at that of the one before."""
        tokenizer = self._processor.tokenizer
        groups: list[list[int]] = []
        for place, token in enumerate(tokens):
            if token < tokenizer.eos_token_id:
                if not groups or tokenizer.decode([token]).startswith(" "):
                    groups.append([])
                groups[-1].append(place)
        words = []
        for group in groups:
            # Punctuation takes up the pause after its word.
            spoken = [
                k for k in group if tokenizer.decode([tokens[k]]).strip() not in ",.?!;:"
            ] or group
            text = tokenizer.decode([tokens[k] for k in group])
            words.append(TimedWord(text, times[max(spoken[0] - 1, 0)], times[spoken[-1]]))
        return "".join(word.text for word in words), words


@lru_cache(maxsize=1)
def load_whisper(name: str) -> Whisper:
    """Loaded once a process."""
    return Whisper(name)


def _plain(word: TimedWord, seconds: float) -> list[TimedWord]:
    """As the plain words that a transcript has. Those of one token share its time."""
    parts, start = split_words(word.text), max(min(word.start, seconds - 0.08), 0)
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
