"""The mask network as an enhancer."""

from enface.arrays import Floats, Mask
from enface.articulation.features import VisualFeatures, follow_lips
from enface.articulation.measures import LIP_MEASURES
from enface.enhancement.enhancer import Gains
from enface.enhancement.mask.gating import visual_gate
from enface.enhancement.mask.inference import slide
from enface.enhancement.mask.lip_check import in_step, listen, removal_allowed, two_voices
from enface.enhancement.mask.network import BINS, STFT, MaskNetwork
from enface.enhancement.spectrum import Spectrum, first_bins, power_of
from enface.frontal.clip import Clip
from enface.tracking.motion import Motion


class MaskEnhancer:
    """With `only_seen`, it also removes a voice that speaks while the seen person listens."""

    stft = STFT
    features = LIP_MEASURES

    def __init__(self, network: MaskNetwork, *, only_seen: bool = False) -> None:
        self._network, self._only_seen = network, only_seen
        self.views = network.views

    def watch(self, clip: Clip, motion: Motion) -> VisualFeatures:
        return follow_lips(motion, clip.settings.warp)

    def gains(self, spectrum: Spectrum, features: Floats, seen: Mask) -> Gains:
        power = first_bins(power_of(spectrum), BINS)
        if not seen.any():
            voices, _, _ = slide(self._network, power, features, seen)
            return Gains(voices, voices)
        heard = listen(spectrum)
        lips, seen = in_step(heard, features, seen)
        voices, share, verdicts = slide(self._network, power, lips, seen)
        talking, mismatch, second_voice = verdicts.T
        allowed = two_voices(heard, len(seen))
        if allowed.any():  # the check runs the lip predictor twice, and a lone voice needs none
            speech = first_bins(spectrum, BINS) * voices
            allowed = allowed * removal_allowed(speech, share, lips, seen)
        gate = visual_gate(
            talking, mismatch, second_voice, seen, allowed, only_seen=self._only_seen
        )
        return Gains(voices, voices * (1 - gate[:, None] * (1 - share)))
