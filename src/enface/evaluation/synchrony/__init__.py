"""How well lips are matched to sound: offsets, verdicts, and turns between two faces."""
