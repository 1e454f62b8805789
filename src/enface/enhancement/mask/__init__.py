"""The default enhancer: a temporal network that masks the spectrum, guided by lip geometry."""
