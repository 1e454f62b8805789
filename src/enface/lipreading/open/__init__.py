"""Reading open speech with the visual models of auto_avsr (Ma et al., 2023)."""
