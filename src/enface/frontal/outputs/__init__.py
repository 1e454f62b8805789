"""The files that `frontalize` writes."""
