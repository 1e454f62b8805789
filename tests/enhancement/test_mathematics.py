import numpy as np
import pytest
import scipy.signal
import torch
from hypothesis import given
from hypothesis import strategies as st

from enface.enhancement.enhancer import Lips
from enface.enhancement.mask import network as masks
from enface.enhancement.mask.choosing import delayed, weigh_voices
from enface.enhancement.spectrum import extend_gain, power_of
from enface.enhancement.stream import in_pieces
from enface.enhancement.training.loss import error_decibels
from enface.enhancement.training.targets import ideal_gain
from enface.enhancement.vae import network as vaes
from enface.enhancement.vae.em import Mixture
from enface.evaluation.enhancement.metrics import si_sdr
from enface.evaluation.enhancement.scenes import mix
from enface.face.lips.features import VisualFeatures
from enface.learning.augmentation.pitch import pitch_marks, shift_pitch


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@given(
    st.sampled_from([masks.STFT, vaes.STFT]),
    st.sampled_from([8000, 11025, 16000, 44100]),
    st.integers(1, 5000),
)
def test_the_transform_goes_there_and_back(stft, rate, length):
    stft, samples = stft.at_rate(rate), noise(2, length)
    assert np.allclose(stft.synthesise(stft.analyse(samples), length), samples, atol=1e-5)


def test_the_transform_is_scipys():
    samples = noise(4096)
    window = scipy.signal.windows.cosine(1024) / np.sqrt(2)
    expected = scipy.signal.ShortTimeFFT(window, 256, 16000).stft(samples, p0=0, p1=17).T
    assert np.allclose(abs(vaes.STFT.analyse(samples)), abs(expected), atol=1e-3)


def test_bins_above_the_model_follow_the_loud_part_of_its_top_band():
    gain, power = np.zeros((2, 9)), np.full((2, 20), 1e-9)
    gain[0, 7], gain[1, :6], power[:, 7] = 0.8, 1, 1
    assert np.allclose(extend_gain(gain, power)[:, 9:], [[0.8], [0]], atol=1e-3)


@given(st.integers(1, 700), st.integers(1, 300))
def test_pieces_cover_every_sample_once_and_know_their_place(length, block):
    ramp = np.arange(length, dtype=np.float32)[None]

    def process(samples, position):
        assert samples[0, 0] == position
        assert samples.shape[1] <= 100 + 2 * 40
        return 2 * samples

    blocks = (ramp[:, k : k + block] for k in range(0, length, block))
    assert np.array_equal(
        np.hstack(list(in_pieces(blocks, process, size=100, margin=40))), 2 * ramp
    )


def test_pieces_that_disagree_are_faded_into_each_other():
    pieces = in_pieces([np.zeros((1, 4000))], lambda x, at: x + (at > 0), size=2000, margin=800)
    assert np.diff(np.hstack(list(pieces))).max() == pytest.approx(0.01, rel=0.05)


def test_features_follow_their_timestamps_and_not_across_gaps():
    time = np.array([0, 0.04, 0.1, 0.14, 0.18, 1.0])
    features = np.where(time == 0.18, np.nan, 10 * time)[:, None]
    values, seen = VisualFeatures(time, features, time != 0.18).at(
        np.array([0.02, 0.07, 0.5, 1.0, 1.2])
    )
    assert list(seen) == [True, True, False, True, False]
    assert np.allclose(values[:, 0], [0.2, 0.7, 0, 10, 0])


def test_the_loss_without_phases_is_the_error_with_them():
    speech, rest = (masks.STFT.analyse(noise(3000, seed=seed)) for seed in (1, 2))
    mixture, gain = speech + rest, np.random.default_rng(0).random(speech.shape)
    power = power_of(mixture)
    batch = {"power": power, **ideal_gain("wanted", speech, mixture, power)}
    batch = {name: torch.tensor(values)[None] for name, values in batch.items()}
    expected = 10 * np.log10(np.sum(abs(gain * mixture - speech) ** 2) / power.sum() + 1e-3)
    found = error_decibels(torch.tensor(gain)[None], batch, "wanted").item()
    assert found == pytest.approx(expected, abs=1e-3)


def test_the_divergences_are_torchs():
    one, other = (vaes.Gaussian(*torch.tensor(noise(2, 5, 3, seed=seed))) for seed in (1, 2))
    normals = [torch.distributions.Normal(m, (v / 2).exp()) for m, v in (one, other)]
    expected = torch.distributions.kl_divergence(*normals).sum(-1)
    assert torch.allclose(one.divergence_from(other), expected, atol=1e-4)
    power, log_variance = one.mean.exp(), other.mean
    best, found = (
        torch.distributions.Exponential(1 / v).log_prob(power) for v in (power, log_variance.exp())
    )
    assert torch.allclose(
        vaes.itakura_saito(power, log_variance), (best - found).sum(-1), atol=1e-4
    )


@given(st.integers(0, 100))
def test_no_m_step_lowers_the_likelihood(seed):
    torch.manual_seed(seed)
    power, speech = (3 * torch.randn(2, 20, 30, dtype=torch.float64)).exp()
    mixture = Mixture(*(torch.rand(shape).double() for shape in [(20, 4), (4, 30), (20, 1)]))
    costs = []
    for update in [mixture.fit_noise, mixture.fit_gain] * 5:
        costs.append(vaes.itakura_saito(power, mixture.variance(speech).log()).sum().item())
        update(power, speech)
    assert (np.diff(costs) < 0).all()


def test_a_shifted_vowel_has_the_new_pitch_and_the_old_formant():
    pulses = (np.arange(16000) % 128 == 0).astype(float)
    vowel = scipy.signal.lfilter(*scipy.signal.iirpeak(600, 4, fs=16000), pulses).astype(np.float32)
    marks, voiced = pitch_marks(vowel)
    shifted = shift_pitch(vowel, marks, voiced, np.full(len(marks), 1.6))
    spectrum = abs(np.fft.rfft(shifted[4000:12000], 16000)) ** 2
    assert spectrum.argmax() == 600
    harmonics = sum(spectrum[k - 5 : k + 6].sum() for k in range(200, 7900, 200))
    assert harmonics > 0.9 * spectrum.sum()


def test_the_lips_choose_one_lag_and_in_each_stretch_the_voice_that_they_say():
    lags, evidence = np.arange(-12, 13), np.full((2, 300, 25), -0.1)
    evidence[0, :150, lags == 7] = evidence[1, 150:, lags == 7] = 0.2
    evidence[:, :, lags == -3] = 0.05  # better for either voice through the whole recording
    chances, best, by_lag = weigh_voices(evidence, 1498)
    assert lags[by_lag.argmax()] == 7
    assert best[300] == pytest.approx(0.2 * 10 * np.sqrt(2 * np.pi), rel=0.02)
    assert chances.sum(axis=0) == pytest.approx(np.ones(1498))
    assert chances[0, :600].min() > 0.97
    assert chances[1, 900:].min() > 0.97


def test_without_evidence_no_voice_is_preferred():
    chances, best, _ = weigh_voices(np.zeros((4, 20, 25)), 100)
    assert not best.any()
    assert chances == pytest.approx(np.full((4, 100), 0.25))


def test_late_sound_gets_the_lips_of_earlier_frames():
    lips, seen = delayed(Lips(np.arange(50.0)[:, None], np.ones(50, bool)), 10)
    assert lips[10:, 0] == pytest.approx(np.arange(40), abs=1e-4)
    assert not seen[:5].any()


@given(st.floats(-20, 20), st.floats(0.01, 100))
def test_a_mixture_has_its_ratio_and_si_sdr_reads_it_at_any_scale(snr, scale):
    time = np.arange(1600) * 2 * np.pi / 1600
    mixed, target = mix(np.sin(5 * time), 7 * np.sin(9 * time), snr)
    assert abs(mixed).max() <= 0.9001
    assert si_sdr(scale * mixed, target) == pytest.approx(snr, abs=1e-3)
    assert si_sdr(0 * mixed, target) == -100
