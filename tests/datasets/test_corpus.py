import gc
import subprocess
import sys

import numpy as np
import pytest
import scenes
from torch.utils.data import DataLoader

import enface


@pytest.mark.parametrize("layout", ["folders", "auto-avsr", "av-hubert", "lrw"])
def test_any_layout_gives_the_same_example(layout, talk, tmp_path):
    (videos := tmp_path / "videos").mkdir()
    (videos / "a.mp4").write_bytes(talk.read_bytes())
    (videos / "a.txt").write_text("about")
    root, options = tmp_path / "corpus", {"layout": layout, "outputs": "mouth", "workers": 1}
    enface.prepare(videos, root, **options)
    (root / "corrections.csv").write_text(f"clip,speaker\n{enface.Corpus(root)[0].name},anna\n")
    enface.prepare(videos, root, **options)

    corpus, track = enface.Corpus(root, split="train"), enface.track(talk)
    gc.collect()  # so that what reading leaves behind is still there when the worker is forked
    (clip,) = corpus
    assert (clip.text.lower(), clip.speaker, clip.mouths.shape) == ("about", "anna", (50, 96, 96))
    assert np.corrcoef(clip.sound, scenes.sweeps(2.0))[0, 1] > 0.98
    np.testing.assert_allclose(clip.pose, track.angles, atol=0.01)
    np.testing.assert_allclose(clip.confidence, track.confidence, atol=0.001)
    (batch,) = DataLoader(corpus, num_workers=1, worker_init_fn=lambda _: gc.collect(), timeout=60)
    np.testing.assert_array_equal(batch.mouths[0], clip.mouths)
    with pytest.raises(enface.InputError, match="no clip in the test split"):
        enface.Corpus(root, split="test")


def test_it_needs_no_torch():
    program = "import sys, enface; enface.Corpus; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
