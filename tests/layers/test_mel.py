"""[mel] is the usual log-mel spectrum, in a session, in a stream and in both exports."""

import numpy as np
import pytest

import netrunner
from netrunner.support.errors import ConfigError
from tests.support.exports import Header, Onnx

SMALL = {"sample_rate": 8000, "hop": 40, "window": 64, "bands": 8}


def built(device="cpu", after=(), **options):
    net = {"inputs": options["hop"]}
    return netrunner.build({"net": net, "layers": [{"mel": options}, *after]}, device=device)


def sound(steps, hop, seed=0):
    random = np.random.default_rng(seed)
    loudness = np.exp(random.normal(-4, 1.5, (steps, 1)))
    return (random.standard_normal((steps, hop)) * loudness).astype(np.float32)


def band_powers(steps, sample_rate, hop, window, bands):
    """From NumPy's own transform."""
    padded = np.concatenate([np.zeros(window), steps.ravel()])
    frames = np.array([padded[(at + 1) * hop :][:window] for at in range(len(steps))])
    power = np.abs(np.fft.rfft(frames * np.hanning(window + 1)[:-1]) * 4 / window) ** 2
    mels = 2595 * np.log10(1 + np.append(np.fft.rfftfreq(window, 1 / sample_rate), 60) / 700)
    edges = np.linspace(mels[-1], mels[-2], bands + 2)
    return (
        power @ np.array([np.interp(mels[:-1], edges[at:][:3], [0, 1, 0]) for at in range(bands)]).T
    )


@pytest.mark.parametrize(
    ("device", "options"),
    [
        ("cpu", {"sample_rate": 8000, "hop": 160, "window": 256, "bands": 24}),
        ("reference", {"sample_rate": 16000, "hop": 160, "window": 400, "bands": 40}),
        ("reference", {"sample_rate": 8000, "hop": 100, "window": 80, "bands": 6}),
    ],
)
def test_it_is_the_logarithm_of_the_mel_bands_powers(device, options):
    steps = sound(9, options["hop"])
    expected = np.log1p(band_powers(steps, **options) * 1e8) / 4
    assert built(device, **options).predict(steps) == pytest.approx(expected, abs=2e-4)


def test_with_memory_it_is_relative_to_the_loudest_recent_step():
    steps, model = sound(30, 40), built(**SMALL, memory=0.05, dynamic_range=40)
    powers, loudest = band_powers(steps, **SMALL), [0]
    for total in powers.sum(1):
        loudest.append(max(total, loudest[-1] * 0.1 ** (0.005 / 0.05)))
    expected = np.log1p(powers / np.array(loudest[1:])[:, None] * 1e4) / 4
    assert model.predict(steps) == pytest.approx(expected, abs=2e-4)
    assert model.predict(steps / 10) == pytest.approx(expected, abs=2e-3)
    stream = model.stream()
    assert np.array([stream.step(row) for row in steps]) == pytest.approx(expected, abs=2e-4)
    assert not model.predict(0 * steps).any()


def test_in_training_each_sequence_keeps_one_equaliser_and_one_mask():
    steps = np.array([sound(5, 40)] * 30)
    model = built("reference", **SMALL, equalize=6, mask=0.5, dynamic_range=110)
    plain, changed = model.predict(steps), model.forward(steps, training=True).output
    assert (plain == plain[0]).all()
    masked = changed == 0
    assert (masked == masked[:, :1]).all()
    assert set(masked[:, 0].sum(1)) == {0, 1, 2, 3, 4}
    decibels = np.where(masked, 0, changed - plain) * 40 / np.log(10)
    assert np.ptp(decibels, axis=1).max() < 0.05
    assert 2 < decibels.std() < 6


def test_both_exports_hold_it(run, tmp_path):
    after = [{"conv1d": {"output": 3, "stride": 2, "causal": 1}}, {"pool": {"type": "max"}}]
    model = built(after=after, **SMALL, memory=1, dynamic_range=40, equalize=6)
    model.save(tmp_path / "model.weights")
    steps = np.array([sound(11, 40, seed) for seed in range(2)])
    for name, runner in [("model.onnx", Onnx), ("model.h", Header)]:
        assert run("export", tmp_path / "model.weights", "-o", tmp_path / name).status == 0
        assert runner(tmp_path / name)(steps) == pytest.approx(model.predict(steps), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"window": 100}, "window=96"), ({"bands": 60}, "can't tell 60 bands apart")],
)
def test_sizes_that_cannot_work_are_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        built(**SMALL | options)
