"""The mask network as an enhancer."""

from enface.clip import Clip
from enface.core.arrays import Floats, Mask
from enface.enhancement.enhancer import Gains
from enface.enhancement.mask.choosing import choose_voice, delayed
from enface.enhancement.mask.gating import own_turns, suspects_rival, visual_gate
from enface.enhancement.mask.inference import slide
from enface.enhancement.mask.lip_check import in_step, listen, removal_allowed, two_voices
from enface.enhancement.mask.network import BINS, STFT, MaskNetwork
from enface.enhancement.mask.rules import REMOVAL
from enface.enhancement.spectrum import Spectrum, first_bins, power_of
from enface.face.lips.features import VisualFeatures, follow_lips
from enface.face.lips.measures import LIP_MEASURES
from enface.face.tracking.motion import Motion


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
        lips, seen, is_in_step = in_step(heard, features, seen)
        voices, share, verdicts = slide(self._network, power, lips, seen)
        allowed = suspects_rival(verdicts[:, 2])
        if allowed.any():  # each further step is costly, and a lone voice needs none
            allowed = allowed * two_voices(self._network, power, heard)
        if allowed.any():
            low = first_bins(spectrum, BINS)
            choice = choose_voice(self._network, low, lips, seen, is_in_step=is_in_step)
            if choice.lag:
                lips, seen = delayed(lips, seen, choice.lag)
                voices, share, verdicts = slide(self._network, power, lips, seen)
            # A listener has no voice to choose.
            weight = REMOVAL.chosen_weight * own_turns(verdicts[:, 0])[:, None]
            share = weight * choice.share + (1 - weight) * share
            allowed = allowed * removal_allowed(heard, low * voices, share, lips, seen)
        talking, mismatch, _ = verdicts.T
        gate = visual_gate(talking, mismatch, seen, allowed, only_seen=self._only_seen)
        return Gains(voices, voices * (1 - gate[:, None] * (1 - share)))
