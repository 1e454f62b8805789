"""Who each face is, which split they get at first, and which clips are copies.

Each is found once, when a recording arrives, and is a recorded fact from then on.
"""
