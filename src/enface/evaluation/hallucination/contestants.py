"""Every solver by its name, run on a trial. A name that ends in +3d uses 3D alignment."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from enface.core.arrays import Image
from enface.core.errors import NoFaceError
from enface.evaluation.hallucination.baselines import BASELINES, Grid, Results
from enface.evaluation.hallucination.conditions import Trial
from enface.hallucination.alignment.dictionary import Dictionary, align_all
from enface.hallucination.alignment.hints import Hint
from enface.hallucination.alignment.locate import locate
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import enlarge, to_bytes
from enface.hallucination.priors.solvers import SOLVERS as OUR_SOLVERS
from enface.hallucination.priors.solvers import Settings
from enface.hallucination.restore import restore

IN_3D = "+3d"
_OURS: dict[str, Settings] = {
    "published": Settings("paper", 0.0, 2700.0, 1e-8),
    **{name: Settings(name, None, None, None) for name in reversed(OUR_SOLVERS)},
}
SOLVERS = ("bicubic", *(name + end for end in ("", IN_3D) for name in (*BASELINES, *_OURS)))

Setting = dict[str, Any]


def psnr(picture: Image, truth: Image) -> float:
    """In decibels, over all pixels and channels; 100 for a perfect result."""
    error = np.mean((picture.astype(float) - truth) ** 2)
    return float(10 * np.log10(255**2 / max(error, 255**2 * 1e-10)))


class Contest:
    """Runs solvers on one trial. Where no face is found, a solver gives bicubic's result."""

    def __init__(self, trial: Trial, camera: Camera) -> None:
        self.trial, self._camera, self._tiny = trial, camera, trial.tiny.astype(np.float32)

    def run(self, solver: str, setting: Setting) -> Image:
        """One solver's result."""
        name = solver.removesuffix(IN_3D)
        if name in BASELINES:
            grid = {key: [value] for key, value in setting.items()}
            return to_bytes(next(self.baseline(solver, grid))[1])
        gallery = self.trial.crops if name == solver else self.trial.meshes
        try:
            if name in _OURS and gallery is not None:
                return np.atleast_3d(
                    restore(self.trial.tiny, gallery, self._camera, _OURS[name], Hint()).image
                )
        except NoFaceError:
            pass
        return to_bytes(enlarge(self._tiny, self._camera.scale))

    def baseline(self, solver: str, grid: Grid) -> Results:
        """A baseline's result for each setting. Like ours, it may use mirror images."""
        function, scale = BASELINES[solver.removesuffix(IN_3D)][0], self._camera.scale
        if not solver.endswith(IN_3D) or self._aligned is None:
            crops = self.trial.crops.arrays["crops"]
            yield from function(
                self._tiny, np.concatenate([crops, crops[:, :, ::-1]]), self._camera, grid
            )
            return
        placement = self._aligned.placement
        for setting, picture in function(
            self._aligned.tiny, self._aligned.pictures, self._camera, grid
        ):
            whole = enlarge(self._tiny, scale)
            face = whole[placement.window.slices(scale)]
            face += placement.support(scale)[..., None] * (picture - face)
            yield setting, whole

    @cached_property
    def _aligned(self) -> Dictionary | None:
        """The paper's aligned dictionary, or None if no face is found."""
        assert self.trial.meshes is not None
        try:
            placement = locate(self._tiny, self.trial.meshes, self._camera, Hint())[0]
        except NoFaceError:
            return None
        return align_all(self._tiny, placement, self._camera, mirrored=True)


def tune(solvers: Sequence[str], contests: Iterable[Contest]) -> dict[str, Setting]:
    """The setting of each baseline that has the best mean PSNR. Our solvers have none."""
    tuned = [solver for solver in solvers if solver.removesuffix(IN_3D) in BASELINES]
    totals: dict[str, dict[tuple[Any, ...], float]] = {
        solver: defaultdict(float) for solver in tuned
    }
    for contest in contests if tuned else ():
        for solver in tuned:
            for setting, picture in contest.baseline(
                solver, BASELINES[solver.removesuffix(IN_3D)][1]
            ):
                totals[solver][tuple(setting.items())] += psnr(
                    to_bytes(picture), contest.trial.truth
                )
    best = {solver: dict(max(scores, key=scores.__getitem__)) for solver, scores in totals.items()}
    return {solver: best.get(solver, {}) for solver in solvers}
