"""The usual mouth crop: MediaPipe's FaceMesh, a similarity warp and H.264.

    python usual_recipe.py [--sound] VIDEO OUTPUT.mp4 [VIDEO OUTPUT.mp4]...

It runs in an environment of its own, which `speed.py` makes. With `--sound` it also writes
16 kHz sound beside each output, as the recipes for lip-reading corpora do.
"""

import sys
import wave

import av
import cv2
import mediapipe
import numpy as np

# The nose's bridge and base, the eyes' corners and the mouth's corners, and their places in a crop.
POINTS = [197, 2, 33, 133, 362, 263, 61, 291]
PLACES = [(48, -5), (48, 28), (11, -16), (31, -15), (65, -15), (85, -16), (26, 47), (71, 47)]

mesh = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True)


def crop_mouths(video, output):
    with av.open(video) as source, av.open(output, "w") as target:
        picture = source.streams.video[0]
        picture.thread_type = "AUTO"
        options = {"crf": "16", "preset": "veryfast"}
        crops = target.add_stream("libx264", picture.average_rate, options, width=96, height=96)
        for frame in source.decode(picture):
            rgb = frame.to_ndarray(format="rgb24")
            crop = np.zeros((96, 96, 3), np.uint8)
            if faces := mesh.process(rgb).multi_face_landmarks:
                marks = [faces[0].landmark[point] for point in POINTS]
                points = np.float32([(m.x * frame.width, m.y * frame.height) for m in marks])
                warp, _ = cv2.estimateAffinePartial2D(points, np.float32(PLACES), method=cv2.LMEDS)
                crop = cv2.warpAffine(rgb, warp, (96, 96))
            target.mux(crops.encode(av.VideoFrame.from_ndarray(crop, format="rgb24")))
        target.mux(crops.encode(None))


def write_sound(video, output):
    with av.open(video) as source, wave.open(output, "wb") as target:
        target.setparams((1, 2, 16000, 0, "NONE", ""))
        resampler = av.AudioResampler("s16", "mono", 16000)
        for frame in [*source.decode(audio=0), None]:
            for part in resampler.resample(frame):
                target.writeframes(part.to_ndarray().tobytes())


paths = [argument for argument in sys.argv[1:] if argument != "--sound"]
for number, (video, output) in enumerate(zip(paths[::2], paths[1::2], strict=True)):
    if number:
        mesh.reset()  # or it would look for the face where the last clip had it
    crop_mouths(video, output)
    if "--sound" in sys.argv:
        write_sound(video, output.removesuffix(".mp4") + ".wav")
