"""The mask network as an enhancer."""

from enface.arrays import Floats, Mask
from enface.articulation.features import VisualFeatures, follow_lips
from enface.articulation.measures import LIP_MEASURES
from enface.enhancement.mask.inference import mask_gain
from enface.enhancement.mask.network import STFT, MaskNetwork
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
        return follow_lips(clip, motion)

    def gain(self, power: Floats, features: Floats, seen: Mask) -> Floats:
        return mask_gain(self._network, power, features, seen, only_seen=self._only_seen)
