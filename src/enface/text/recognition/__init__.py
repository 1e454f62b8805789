"""Speech recognition by Whisper and wav2vec 2.0, which need the `transcribe` extra."""
