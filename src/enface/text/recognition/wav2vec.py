"""English speech as letters, by wav2vec 2.0 (Baevski et al., 2020).

It has no model of the language, so unlike Whisper it invents nothing. Labels are aligned to it.
"""

import string
from functools import cache

import numpy as np

from enface.core.arrays import Floats
from enface.core.devices import choose_device
from enface.text.alignment.ctc import FRAME_SECONDS, LetterCosts, letter_costs, silence_costs
from enface.text.recognition.models import WAV2VEC, pretrained
from enface.timeline.sync.spectrum import RATE

_LEAST_SAMPLES = RATE // 10


class Wav2Vec:
    """Use `load_wav2vec`."""

    def __init__(self, device: str) -> None:
        self._device = choose_device(device)
        self._model = pretrained("Wav2Vec2ForCTC", WAV2VEC).requires_grad_(False).to(self._device)
        vocabulary = pretrained("Wav2Vec2CTCTokenizer", WAV2VEC).get_vocab()
        self._letters = [vocabulary[letter] for letter in string.ascii_uppercase]

    def costs(self, samples: Floats, threads: int) -> LetterCosts:
        """Of at most half a minute of 16 kHz sound. Spaces and apostrophes count as blanks."""
        import torch

        costs = silence_costs(round(len(samples) / RATE / FRAME_SECONDS))
        if len(samples) < _LEAST_SAMPLES:
            return costs
        standard = (samples - samples.mean()) / np.sqrt(samples.var() + 1e-7)
        # There is no public test for a processor on which 16 bits are faster.
        is_faster = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            with torch.autocast("cpu", torch.bfloat16, enabled=is_faster):
                inputs = torch.tensor(standard[None], dtype=torch.float32, device=self._device)
                logits = self._model(inputs).logits[0].float().cpu().numpy()
        finally:
            torch.set_num_threads(before)
        blank = np.logaddexp.reduce(np.delete(logits, self._letters, axis=1), axis=1)
        found = letter_costs(np.column_stack([blank, logits[:, self._letters]]))[: len(costs)]
        costs[: len(found)] = found
        return costs


@cache
def load_wav2vec(device: str) -> Wav2Vec:
    """Loaded once a process."""
    return Wav2Vec(device)
