"""From a scanned clip and its sound to the timeline that the matching works on."""

from collections.abc import Iterable, Iterator, Mapping

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.face.lips.features import VisualFeatures, follow_lips
from enface.face.render.settings import ViewSettings
from enface.face.tracking.scan import Scan
from enface.face.voice.predictor import LipPredictor, Prediction
from enface.face.voice.spectrum import RATE
from enface.face.voice.timeline import Timeline
from enface.media.audio import NoSoundError, Sound
from enface.media.video import Video


def open_sound(video: Video, audio: PathLike | None) -> tuple[Sound, float]:
    """The video's sound or another file's, and the time on its clock of the first frame."""
    if audio is not None:
        sound = Sound(audio)
        return sound, sound.start
    try:
        return Sound(video.path), video.start
    except NoSoundError as error:
        raise NoSoundError(f"{error}; give it with `audio`") from error


def everyones_lips(scan: Scan, views: ViewSettings) -> dict[int, VisualFeatures]:
    """Each person's lip measures, by their number."""
    lips = {}
    for number, person in enumerate(scan.people, 1):
        motion = scan.fit(person, views.face_model, smoothing=views.smoothing)
        lips[number] = follow_lips(motion, views.warp, in_view_only=True)
        motion.shapes.close()  # a long film has hundreds of people
    return lips


def listen(scan: Scan, predictor: LipPredictor, audio: PathLike | None = None) -> Prediction:
    """Predict the lips from a scanned video's sound, or from another file's."""
    if scan.footage.video is None:
        raise InputError(f"{scan.footage.name}: has no sound to match the lips to")
    sound, start = open_sound(scan.footage.video, audio)

    def reported(blocks: Iterable[Floats]) -> Iterator[Floats]:
        samples = 0
        for block in blocks:
            samples += block.shape[1]
            scan.progress("listening, seconds", samples // RATE, round(scan.seconds))
            yield block[0]

    return predictor.predict(reported(sound.blocks(rate=RATE, layout="mono", start=start)))


def timeline_of(
    scan: Scan, lips: Mapping[int, VisualFeatures], prediction: Prediction, predictor: LipPredictor
) -> Timeline:
    """The timeline of those lips and that sound."""
    return Timeline(prediction, lips, predictor.directions, seconds=scan.seconds, cuts=scan.cuts)
