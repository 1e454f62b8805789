"""What `enhance` returns."""

from dataclasses import dataclass, field
from pathlib import Path

from enface.core.arrays import Floats
from enface.core.errors import UsageError
from enface.enhancement.report import EnhanceReport


@dataclass(frozen=True, eq=False, repr=False)
class Enhanced:
    """A cleaned recording: in memory, or at `path` if `enhance` was given an output.

    Attributes
    ----------
    reports : list of EnhanceReport
        What was kept and what was removed, for each face.
    rate : int
        Samples a second, as in the source.
    path : Path or None
        The file or folder that was written. The result itself can be used as that path.
    voices : list of ndarray, shape (channels, samples)
        Without an output, the sound for each report. It starts at the first frame.
    rest : ndarray or None, shape (channels, samples)
        Without an output, all that was removed.
    """

    reports: list[EnhanceReport]
    rate: int
    path: Path | None = None
    voices: list[Floats] = field(default_factory=list)
    rest: Floats | None = None

    @property
    def samples(self) -> Floats:
        """The one person's cleaned sound, as float32 of shape (channels, samples)."""
        if self.path is not None:
            raise UsageError(f"{self.path}: has the sound; leave out `output` to get it in memory")
        if len(self.voices) > 1:
            raise UsageError(f"there are {len(self.voices)} voices; take them from `voices`")
        return self.voices[0]

    def __fspath__(self) -> str:
        if self.path is None:
            raise UsageError("no file was written; give `output` to get one")
        return str(self.path)

    def __repr__(self) -> str:
        kept = ", ".join(
            f"{report.kept:.0%}" + (f" for face {report.face}" if report.face else "")
            for report in self.reports
        )
        where = self.path or f"{self.voices[0].shape[1] / self.rate:.1f} s at {self.rate} Hz"
        return f"<Enhanced: {where}; power kept: {kept}>"
