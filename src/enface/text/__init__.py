"""Words in time: subtitles, TextGrids, timed tables, tokenizers and Whisper."""
