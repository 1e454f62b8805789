"""Train the mask network to tell voices by a code, so that it learns new ones faster.

    python scripts/train_learner.py VOICES -o enhance-learner.safetensors --bf16

VOICES has a subfolder of speech for each person, or one long file. Each person, played slower and
faster too, gives three voices with a code each. The codes are then thrown away. A stopped run
resumes when the command is repeated.
"""

import argparse
import logging
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from enface.datasets.listing import media_paths
from enface.datasets.sounds import read_sounds, sounds_digest
from enface.enhancement.catalog import model_file
from enface.enhancement.enhancer import Lips
from enface.enhancement.mask.mixtures import error_db, training_batch
from enface.enhancement.mask.network import BINS, STFT, WINDOW_FRAMES, MaskNetwork
from enface.enhancement.training.talkers import Talker, another_face
from enface.face.lips.measures import LIP_MEASURES
from enface.learning.augmentation.sounds import Augmenter, Voice, at_frames
from enface.learning.checkpoint import checkpoint_of
from enface.learning.loop import Plan, train
from enface.learning.muon import Muon
from enface.learning.store import load_model, save_model
from enface.timeline.sync.predictor import load_predictor

SPEEDS, SPEED_JITTER, LEAST_FRAMES = (0.88, 1.0, 1.12), 0.04, 400
BATCH_SIZE, VALIDATION_BATCHES = 32, 4
# Half of the rivals are the likest in pitch of a few, since unlike voices are easy.
CANDIDATES = (1, 6)
# A code is seen in few steps, so it must move further in each than the weights do.
CODE_SCALE = 10


class PlayedVoice:
    """A person at one speed, with predicted lips that err as real ones do."""

    def __init__(self, voice, speed, augmenter):
        self.voice, self.speed, self.augmenter = voice, speed, augmenter
        self.lip_spread, rng = voice.lips.std(axis=0), np.random.default_rng(0)
        self.timbre = np.mean([Talker(*self.window(rng)).timbre for _ in range(4)], axis=0)

    def window(self, rng):
        frames = round(WINDOW_FRAMES * self.speed * (1 + SPEED_JITTER * rng.uniform(-1, 1)))
        first = rng.integers(len(self.voice.lips) - frames)
        samples = self.voice.samples[first * STFT.hop : (first + frames) * STFT.hop]
        played = self.augmenter.play(rng, samples, colour=0.4, echo=0.3)
        lips = at_frames(self.voice.lips, first + np.linspace(0, frames, WINDOW_FRAMES, False))
        errors = gaussian_filter1d(rng.normal(size=lips.shape), 3, axis=0) * self.lip_spread
        lips = another_face(rng, lips + rng.uniform(1.5, 4) * errors)
        return STFT.analyse(played)[:WINDOW_FRAMES, :BINS], in_view(lips)

    def listening(self, rng):
        return in_view(rng.normal(0, 0.05, (WINDOW_FRAMES, LIP_MEASURES)))


def in_view(lips):
    return Lips(lips.astype(np.float32), np.ones(WINDOW_FRAMES, bool))


def people_in(folder):
    """Each person's speech end to end, without its silences."""
    files = defaultdict(list)
    for path in media_paths(folder, "sounds"):
        files[path.relative_to(folder).parts[0]].append(path)
    for paths in files.values():
        samples = np.concatenate(read_sounds(paths))
        heard = load_predictor().predict([samples])
        kept = np.flatnonzero(maximum_filter1d(heard.speech[: len(samples) // STFT.hop] > 0.5, 15))
        if len(kept) >= LEAST_FRAMES:
            places = (kept[:, None] * STFT.hop + np.arange(STFT.hop)).ravel()
            yield Voice(samples[places], heard.lips[kept])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("voices", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--start-from", default="mask")
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--bf16", action="store_true")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    people, augmenter = list(people_in(arguments.voices)), Augmenter(np.random.default_rng(0))
    voices = [PlayedVoice(person, speed, augmenter) for person in people for speed in SPEEDS]
    timbres = np.array([voice.timbre / np.linalg.norm(voice.timbre) for voice in voices])
    chances = np.array([len(voice.voice.lips) for voice in voices]) ** 0.7
    chances /= chances.sum()

    torch.manual_seed(0)
    network = load_model(model_file(arguments.start_from), MaskNetwork).requires_grad_()
    # With three axes, Muon leaves the codes to Adam.
    drawn = 0.3 / CODE_SCALE * torch.randn(len(voices), 1, network.lip_width)
    network.codes = torch.nn.Parameter(drawn)

    def draw_pair(rng):
        own, *others = rng.choice(len(voices), 1 + rng.choice(CANDIDATES), False, chances)
        return own, others[np.argmax(timbres[others] @ timbres[own])]

    def draw_batch(step, rng):
        pairs = [draw_pair(rng) for _ in range(BATCH_SIZE)]
        batch = training_batch(((voices[own], voices[rival]) for own, rival in pairs), rng)
        return batch | {"voice": torch.tensor([own for own, _ in pairs])}

    def loss(batch):
        return error_db(network, batch, CODE_SCALE * network.codes[batch["voice"], 0])

    # Only trained voices have codes, so these are new mixtures of the same speech.
    exams = [draw_batch(0, np.random.default_rng(seed)) for seed in range(VALIDATION_BATCHES)]
    train(
        network,
        Plan(steps=arguments.steps, weight_decay=0.02, warmup=0.01, bf16=arguments.bf16),
        draw_batch=draw_batch,
        loss=loss,
        validate=lambda: np.mean([loss(batch).item() for batch in exams]),
        make_optimizer=Muon,
        checkpoint=checkpoint_of(arguments.output),
        data_identity=sounds_digest([[person.samples for person in people]]),
        device="cpu",
    )
    del network.codes
    network.notes = {"steps": arguments.steps, "people": len(people)}
    save_model(network, arguments.output)
    checkpoint_of(arguments.output).unlink()


if __name__ == "__main__":
    main()
