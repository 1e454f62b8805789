"""The names that users' tables give to their columns. The first of each is ours."""

CLIP = ("clip", "file", "source", "path", "id", "name", "filename", "file_name", "video")
TRANSCRIPT = ("transcript", "text", "sentence", "label", "transcription", "utterance", "words")
SPLIT = ("split", "subset", "partition")
WORD = ("word",)
START = (
    "start_s",
    "start_sec",
    "start_seconds",
    "start",
    "start_time",
    "begin",
    "onset",
    "tmin",
    "xmin",
)
END = ("end_s", "end_sec", "end_seconds", "end", "end_time", "stop", "offset", "tmax", "xmax")
PERSON = ("person", "speaker")
