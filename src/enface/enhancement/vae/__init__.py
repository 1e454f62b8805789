"""The paper's enhancers: a VAE of clean speech, an NMF of the noise, and a Wiener filter."""
