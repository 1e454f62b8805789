# %% [markdown]
# # From a video to views, pose and lips
#
# Open this file as a notebook in VS Code, or in Jupyter with Jupytext, or run it:
#
#     python examples/tour.py VIDEO

# %%
import sys

import matplotlib.pyplot as plt
import numpy as np

import enface

video = sys.argv[1] if sys.argv[0].endswith("tour.py") else "talk.mp4"  # put your own here

# %% [markdown]
# A `Clip` tracks the video once, however many tasks use it.

# %%
with enface.Clip(video) as clip:
    views = enface.frontalize_frames(clip)
    lips = enface.measure(clip).table
    moments = np.linspace(0, len(clip.times) - 1, 6).astype(int)
    frames = [frame.pixels for frame in clip.frames() if frame.index in moments]
print(views)

# %% [markdown]
# ## Views
#
# The head's motion is removed in 3D. The face view is 256 pixels square, and the mouth view 96.

# %%
figure, axes = plt.subplots(3, len(frames), figsize=(12, 6), layout="constrained")
for column, moment, frame in zip(axes.T, moments, frames, strict=False):
    column[0].set_title(f"{views.track.time[moment]:.2f} s")
    for cell, picture in zip(column, (frame, views.face[moment], views.mouth[moment]), strict=True):
        cell.imshow(picture)
        cell.axis("off")

# %% [markdown]
# ## Head pose
#
# This is the motion that was removed. Do not trust a frame whose confidence is low.

# %%
track = views.track
figure, (pose, trust) = plt.subplots(2, sharex=True, height_ratios=(3, 1), layout="constrained")
pose.plot(track.time, track.angles, label=["yaw", "pitch", "roll"])
pose.set_ylabel("degrees")
pose.legend()
trust.plot(track.time, track.confidence, color="black")
trust.set(xlabel="time (s)", ylabel="confidence", ylim=(0, 1.05))

# %% [markdown]
# ## Lips
#
# These are the movements that stay. They are in millimetres, for a face of average size.

# %%
figure, axes = plt.subplots(3, sharex=True, layout="constrained")
for cell, name in zip(axes, ("opening", "width", "jaw"), strict=True):
    cell.plot(lips["time"], lips[name])
    cell.set_ylabel(f"{name} (mm)")
axes[-1].set_xlabel("time (s)")
print(f"The lips open by up to {np.nanmax(lips['opening']):.1f} mm.")

plt.show()
