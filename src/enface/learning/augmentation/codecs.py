"""Speech as it comes back from the web, a call or a camera: through a real lossy codec."""

import av
import numpy as np

from enface.core.arrays import Floats
from enface.datasets.sounds import SAMPLE_RATE

# Each encoder's decoder, quickest options, range of bit rates, and delay in samples at 16 kHz.
_CODECS = {
    "libopus": ("libopus", {"compression_level": "0"}, (8_000, 32_000), 0),
    "aac": ("aac", {"aac_coder": "fast"}, (16_000, 48_000), 1024),
    "libmp3lame": ("mp3float", {"compression_level": "9"}, (16_000, 48_000), 1105),
}
_PEAK = 0.7
_FLUSH = 2048


def coded(rng: np.random.Generator, samples: Floats) -> Floats:
    """16 kHz samples through a random codec and back, at their own time and level."""
    name = list(_CODECS)[rng.integers(len(_CODECS))]
    decoder_name, options, bit_rates, delay = _CODECS[name]
    encoder, decoder = av.CodecContext.create(name, "w"), av.CodecContext.create(decoder_name, "r")
    assert isinstance(encoder, av.AudioCodecContext)
    assert isinstance(decoder, av.AudioCodecContext)
    encoder.sample_rate = decoder.sample_rate = SAMPLE_RATE
    encoder.layout = decoder.layout = "mono"
    encoder.format = "flt" if name == "libopus" else "fltp"
    encoder.bit_rate, encoder.options = int(rng.integers(*bit_rates)), dict(options)
    encoder.open()
    decoder.extradata = encoder.extradata

    gain = np.float32(_PEAK / (np.abs(samples).max() + 1e-9))
    padded = np.pad(gain * samples, (0, _FLUSH)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(padded[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    parts = [
        part.to_ndarray()[0]
        for packet in encoder.encode(frame) + encoder.encode(None)
        for decoded in decoder.decode(av.Packet(bytes(packet)))
        for part in resampler.resample(decoded)
    ]
    return np.concatenate(parts)[delay : delay + len(samples)] / gain
