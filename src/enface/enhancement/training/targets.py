"""What the loss is told of each part of a mixture."""

import numpy as np

from enface.core.arrays import Floats, kernel
from enface.enhancement.spectrum import Spectrum


def ideal_gain(name: str, part: Spectrum, mixture: Spectrum, power: Floats) -> dict[str, Floats]:
    """What the loss needs to know of a part of the mixture, without its phase.

    A real gain g leaves the error `power * (g - ideal)**2`, summed, plus `lost` whatever g is.
    """
    ideal, root, lost = _project(part.ravel(), mixture.ravel(), power.ravel())
    return {
        name: ideal.reshape(power.shape),
        f"{name}_root": root.reshape(power.shape),
        f"{name}_lost": np.array(max(lost, 0)),
    }


@kernel
def _project(part: Spectrum, mixture: Spectrum, power: Floats) -> tuple[Floats, Floats, float]:
    ideal, root, lost = np.empty_like(power), np.empty_like(power), np.float32(0)
    for i in range(len(power)):
        counts = np.float32(power[i] > 0)
        real, imaginary = part[i].real * counts, part[i].imag * counts
        own = real * real + imaginary * imaginary
        shared = real * mixture[i].real + imaginary * mixture[i].imag
        ideal[i], root[i] = shared / (power[i] + np.float32(1e-12)), np.sqrt(np.sqrt(own))
        lost += own - shared * ideal[i]
    return ideal, root, float(lost)
