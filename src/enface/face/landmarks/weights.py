"""Google's landmark weights (Apache-2.0)."""

from enface.core.downloads import Download, WeightFile
from enface.core.downloads import weights_folder as weights_folder

NEAR_DETECTOR = "face_detection_short_range.tflite"
FAR_DETECTOR = "face_detection_full_range_sparse.tflite"
MESH = "face_landmark_with_attention.tflite"
# Where MediaPipe's own build takes the files from. A generation is a version of one.
_ASSETS = "https://storage.googleapis.com/mediapipe-assets"

LANDMARK_WEIGHTS = Download(
    title="landmark weights",
    maker="Google",
    requirement="mediapipe==0.10.21",
    wheel_sha256="05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3",
    files={
        NEAR_DETECTOR: WeightFile(
            "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
            f"{_ASSETS}/{NEAR_DETECTOR}?generation=1677044301978921",
        ),
        FAR_DETECTOR: WeightFile(
            "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
            f"{_ASSETS}/{FAR_DETECTOR}?generation=1674261618323821",
        ),
        MESH: WeightFile(
            "e06a804e0144f9929eda782122916b35d60c697c3c9344013ca2bbe76a6ce2b4",
            f"{_ASSETS}/{MESH}?generation=1676415468821650",
        ),
    },
)
load_weights = LANDMARK_WEIGHTS.load
fetch_weights = LANDMARK_WEIGHTS.fetch
