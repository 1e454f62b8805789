import shutil

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import enface
from enface.evaluation.frontal import probes


def test_leaving_each_clip_out_is_as_fitting_without_it():
    rng = np.random.default_rng(0)
    truth = np.arange(30) % 3
    features = rng.normal(size=(30, 8)) + np.eye(8)[truth]
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    model = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5)
    scores = cross_val_predict(model, features, np.eye(3)[truth], cv=LeaveOneOut())
    right = probes.words_right(features, truth.astype(str))
    assert right.tolist() == (scores.argmax(axis=1) == truth).tolist()
    assert 0.3 < right.mean() < 1


def test_real_views_hold_the_sound_and_reversed_ones_do_not(data, tmp_path):
    for path in sorted((data / "grid/s1").glob("*.mp4"))[::125]:
        clips, crops = (tmp_path / top / path.name[0] for top in ("clips", "crops"))
        for folder in (clips, crops):
            folder.mkdir(parents=True, exist_ok=True)
        with enface.Clip(shutil.copy(path, clips)) as clip:
            np.savez(crops / path.stem, data=np.array(list(clip.mouths(clip.follow())))[::-1])
    rows = enface.evaluate_views(tmp_path / "clips", crops=tmp_path / "crops")
    usual, ours, _, backwards = (row["r with the sound"] for row in rows if row["yaw"] == "all")
    assert min(usual, ours) > backwards + 0.15
