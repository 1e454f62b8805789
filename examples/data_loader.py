"""Feed PyTorch with mouth views straight from raw videos.

    python examples/data_loader.py VIDEO...

For many epochs, run `enface prepare` once and load it with `enface.Corpus` instead.
"""

import sys

import cv2
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset

import enface


class Mouths(Dataset):
    """Grey (t, 88, 88) clips at 25 fps, scaled as auto_avsr and AV-HuBERT scale theirs."""

    def __init__(self, videos):
        self.videos = videos

    def __len__(self):
        return len(self.videos)

    def __getitem__(self, index):
        with enface.Clip(self.videos[index], fps=25, threads=1) as clip:
            motion = clip.follow("largest")
            mouths = [views.pixels["mouth"] for _, views in clip.views(motion, ["mouth"])]
        grey = np.array([cv2.cvtColor(mouth, cv2.COLOR_RGB2GRAY) for mouth in mouths])
        return (torch.from_numpy(grey[:, 4:92, 4:92]) / 255 - 0.421) / 0.165


def padded(clips):
    return pad_sequence(clips, batch_first=True), [len(clip) for clip in clips]


if __name__ == "__main__":
    loader = DataLoader(Mouths(sys.argv[1:]), batch_size=4, num_workers=2, collate_fn=padded)
    for batch, lengths in loader:
        print(tuple(batch.shape), lengths)
