"""`enface review`: a local page that plays a corpus's clips, and edits its corrections.csv."""
