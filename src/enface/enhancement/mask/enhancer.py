"""The mask network as an enhancer."""

from enface.arrays import Floats, Mask
from enface.enhancement.mask.inference import mask_gain
from enface.enhancement.mask.lips import lip_sight
from enface.enhancement.mask.network import LIP_MEASURES, STFT, MaskNetwork
from enface.enhancement.sight import Sight
from enface.frontal.clip import Clip
from enface.frontal.motion import Motion


class MaskEnhancer:
    """With `only_seen`, it also removes a voice that has the floor alone."""

    stft = STFT
    features = LIP_MEASURES

    def __init__(self, network: MaskNetwork, *, only_seen: bool = False) -> None:
        self._network, self._only_seen = network, only_seen

    @staticmethod
    def watch(clip: Clip, motion: Motion) -> Sight:
        is_frontalized = clip.method in ("dynamic", "robust")
        return lip_sight(motion.blocks(), flat_on=None if is_frontalized else motion.usual_shape)

    def gain(self, power: Floats, features: Floats, seen: Mask) -> Floats:
        return mask_gain(self._network, power, features, seen, only_seen=self._only_seen)
