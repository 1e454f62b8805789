"""Show the frontal view of a live camera, with the lips' opening.

    python examples/live_camera.py                  # camera 0
    python examples/live_camera.py talk.mp4         # a file stands in for the camera

It draws with Matplotlib, since the OpenCV that enface installs has no windows.
"""

import sys
import time

import cv2
import matplotlib.pyplot as plt
import numpy as np

import enface

source = sys.argv[1] if len(sys.argv) > 1 else "0"
camera = cv2.VideoCapture(int(source) if source.isdecimal() else source)
if not camera.isOpened():
    sys.exit(f"{source}: cannot be opened")

stream = enface.FrameStream(views="face")
figure, axes = plt.subplots()
axes.set_axis_off()
shown = axes.imshow(np.zeros((256, 256, 3), np.uint8))
plt.show(block=False)

frames = found = 0
while plt.fignum_exists(figure.number):
    is_read, bgr = camera.read()
    if not is_read:
        break
    result = stream.push(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), time.perf_counter())
    frames, found = frames + 1, found + result.found
    shown.set_data(result.face)
    axes.set_title(f"lips {result.lip_opening:.0f} mm apart" if result.found else "no face")
    figure.canvas.flush_events()
    figure.canvas.draw_idle()
print(f"a face in {found} of {frames} frames")
