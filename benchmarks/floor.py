"""The least that any use of the landmark network costs: decoding and the network, on one thread.

python floor.py VIDEO
"""

import sys

from enface.face.landmarks.finder import find_faces, networks
from enface.media.video import Video

face = None
for frame in Video(sys.argv[1]):
    if face is None:
        face = next(iter(find_faces(frame.picture)), None)
    else:
        face = networks.mesh.settle(frame.picture, face.next_crop, passes=1)
