"""The paper's protocol for speech enhancement, on mixtures made here or COG-MHEAR scenes."""
