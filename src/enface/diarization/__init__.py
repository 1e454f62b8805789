"""`enface speakers`: the timeline as tables, a chart and subtitles."""
