"""The tuned values of the lips' measures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LipRules:
    """Each pair is where an effect begins and where it is whole. Lengths are in millimetres.

    `benchmarks/phonetics.py` scores these.
    """

    zooms: tuple[float, ...] = (1.0, 1.15)
    """The network looks at the frontal view at each of these sizes, and at its mirror image."""
    narrow_mm: tuple[float, float] = (4.0, 2.0)
    """The network cannot tell so narrow an opening from shut lips, so the pixels count too."""
    pixel_share: float = 0.55
    """The weight of the pixels in such a narrow opening."""
    shut_mm: float = 1.5
    """Frames in which the network sees less than this are candidates for the person's shut lips."""
    shut_quantile: float = 0.3
    """The line between shut lips is as dark as this quantile of those."""
    gap_for_darkness: float = 4.5
    """The opening that a millimetre more of full darkness stands for, since teeth are pale."""
    wide_mm: tuple[float, float] = (3.0, 7.0)
    """In a wider opening the network's edges stray onto the lips, so the pixels correct them."""
    edge_error_mm: float = 2.5
    """The standard deviation of the network's edge from the true one."""
    edge_share: float = 0.7
    """How much the pixels' edges count."""
    chin_match: tuple[float, float] = (0.6, 0.8)
    """The chin is followed by its pixels where they correlate so well with its usual look."""
    chin_turn_degrees: tuple[float, float] = (25.0, 15.0)
    """The head must also be turned less than this, since a turn changes the chin's outline."""
    doubt_mm: tuple[float, float] = (1.8, 3.8)
    """Confidence falls when the network's passes and the pixels disagree by this in the opening."""
    least_contrast: tuple[float, float] = (0.1, 0.05)
    """Confidence falls when a wide opening's colour differs from the lip's by only this share."""
    grey_share: tuple[float, float] = (0.04, 0.01)
    """A face whose red, green and blue differ by only this share has no colour."""
    flat_levels: tuple[float, float] = (14.0, 6.0)
    """A face whose grey levels have only this standard deviation is dark or washed out."""
    poor_picture_trust: float = 0.6
    """The confidence left in a grey or dark face, whose mean opening is often 20% off."""


LIP = LipRules()


@dataclass(frozen=True)
class AlignmentRules:
    """When a transcript fits, and when an offset counts. `benchmarks/phones.py` scores these."""

    usual_loss: float = 1.0
    """The log likelihood that a right transcript may lose against free phones, in each 10 ms."""
    doubtful_loss: float = 100.0
    """A stretch that loses this much more than `usual_loss` in all gets a notice."""
    wrong_loss: float = 250.0
    """A stretch that loses this much more has its words left out."""
    most_loss_a_second: float = 150.0
    """If all such stretches lose more for each second of its words, a transcript is refused."""
    least_offset_seconds: float = 0.03
    """A smaller offset is left alone, since it is within the error of finding it."""


ALIGNMENT = AlignmentRules()
