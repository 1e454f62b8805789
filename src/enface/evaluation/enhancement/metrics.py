"""How near an estimate is to the clean speech. Both are 16 kHz mono, and equally long."""

from importlib.util import find_spec

import numpy as np

from enface.core.arrays import Floats
from enface.enhancement.spectrum import MODEL_RATE


def si_sdr(estimate: Floats, clean: Floats) -> float:
    """The scale-invariant signal-to-distortion ratio in decibels (Le Roux et al., 2019)."""
    estimate, clean = (x.astype(float) - x.mean(dtype=float) for x in (estimate, clean))
    target = clean * (estimate @ clean) / (clean @ clean)
    error = estimate - target
    # The limits are about ±100 dB, and silence gets the lower one.
    ratio = (target @ target) / (error @ error + 1e-10 * (estimate @ estimate) + 1e-30)
    return float(10 * np.log10(ratio + 1e-10))


def scores(estimate: Floats, clean: Floats) -> dict[str, float]:
    """SI-SDR, STOI and, if `pesq` is installed, wide-band PESQ (NaN where it hears no speech)."""
    from pystoi import stoi

    found = {"SI-SDR": si_sdr(estimate, clean), "STOI": float(stoi(clean, estimate, MODEL_RATE))}
    if find_spec("pesq"):
        import pesq

        try:
            found["PESQ"] = float(pesq.pesq(MODEL_RATE, clean, estimate, "wb"))
        except (pesq.PesqError, ValueError):
            found["PESQ"] = np.nan
    return found
