"""`enface speakers` beside LR-ASD, on the dialogues of `enface evaluate sync`.

    pip install python_speech_features
    python benchmarks/active_speaker.py CLIPS LR_ASD

LR_ASD is a checkout of github.com/Junhua-Liao/LR-ASD, with its weights. It gets face boxes from
enface's landmarks, cropped as its demo does. It is told when there is speech, and only has to
score the right face higher; enface must find the speech too.
"""

import argparse
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from python_speech_features import mfcc
from scipy.ndimage import median_filter, uniform_filter1d

import enface
from enface.datasets.raw import read_videos
from enface.evaluation.synchrony.protocol import read_talks
from enface.evaluation.synchrony.trials import Matcher, dialogues
from enface.media.video import Video
from enface.timeline.sync.predictor import load_predictor

FPS, SIDE, CROP_SCALE = 25, 112, 0.4
WINDOW_SECONDS = (1, 2, 3, 4, 5, 6)  # its demo averages over these


@cache
def face_crops(path):
    track = enface.track(path, fps=FPS)
    points = track.image_landmarks[track.found]
    low, high = points.min(axis=1)[:, :2], points.max(axis=1)[:, :2]
    boxes = np.column_stack([(low + high) / 2, (high - low).max(axis=1) / 2])
    boxes = [np.interp(track.time, track.time[track.found], column) for column in boxes.T]
    crops = []
    smooth = median_filter(np.transpose(boxes), (13, 1), mode="nearest")
    for frame, (x, y, half) in zip(Video(path, fps=FPS), smooth, strict=True):
        scale = SIDE / (half * (1 + CROP_SCALE))
        shift = SIDE / 2 - scale * np.array([x, y + CROP_SCALE * half])
        grey = cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY)
        matrix = np.column_stack([scale * np.eye(2), shift])
        crops.append(cv2.warpAffine(grey, matrix, (SIDE, SIDE), borderValue=110))
    return np.array(crops)


def load_peer(checkout):
    sys.path.insert(0, str(checkout))
    from model.Model import ASD_Model

    # Its TalkSet weights score a moving mouth alike with speech and with silence.
    weights = torch.load(checkout / "weight/pretrain_AVA.model", "cpu", weights_only=True)
    model = ASD_Model().eval()
    model.load_state_dict({k[6:]: v for k, v in weights.items() if k.startswith("model.")})

    @cache
    def seen(path, first, stop):
        return model.forward_visual_frontend(
            torch.tensor(face_crops(path)[None, first:stop]).float()
        )

    def score(path, sound, first, stop):
        heard = model.forward_audio_frontend(sound[:, 4 * first : 4 * stop])
        features = model.forward_audio_visual_backend(heard, seen(path, first, stop))
        return (features @ weights["lossAV.FC.weight"][1]).numpy().ravel()

    @torch.inference_mode()
    def scores(path, samples, frames):
        sound = torch.tensor(mfcc(np.pad(samples, (0, 1600)) * 32767, 16000)[None]).float()
        each = [
            np.concatenate(
                [score(path, sound, k, min(k + size, frames)) for k in range(0, frames, size)]
            )
            for size in FPS * np.array(WINDOW_SECONDS)
        ]
        return uniform_filter1d(np.mean(each, axis=0), 5)

    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("checkout", type=Path)
    arguments = parser.parse_args()
    peer, predictor = load_peer(arguments.checkout), load_predictor()
    matcher = Matcher(predictor)
    talks = read_talks(read_videos(arguments.clips), ["dynamic"])["dynamic"]
    ours, theirs = [], []
    for dialogue in dialogues(talks, matcher.predict, np.random.default_rng(0)):
        faces = [talk.lips for talk in dialogue.talks]
        ours.append(dialogue.share_right(matcher.turns(dialogue.samples, faces, dialogue.seconds)))
        frames = min(
            len(dialogue.speaker) // 2, *(len(face_crops(t.video)) for t in dialogue.talks)
        )
        chosen = 1 + np.argmax([peer(t.video, dialogue.samples, frames) for t in dialogue.talks], 0)
        truth = dialogue.speaker[::2][:frames]
        theirs.append(np.mean(chosen[truth > 0] == truth[truth > 0]))
    print(f"{len(ours)} dialogues; speech given to the right face:")
    print(f"enface {np.mean(ours):.1%}, LR-ASD {np.mean(theirs):.1%}")


if __name__ == "__main__":
    main()
