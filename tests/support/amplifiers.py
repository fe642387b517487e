"""Synthetic guitar playing, and simulated amplifiers with no latency of their own."""

import numpy as np
import soundfile

RATE = 16_000
QUICK = {"net.max_batches": 1500, "net.time_steps": 128, "0.output": 16}


def plucks(seconds, seed=0, rate=RATE):
    """Notes and chords that die away, with a little hiss."""
    random = np.random.default_rng(seed)
    sound, time = np.zeros(int(seconds * rate)), np.arange(int(0.7 * rate)) / rate
    for start in np.arange(0.05, seconds, 0.23):
        pitch, note = 82.4 * 2 ** (random.integers(30) / 12), 0
        for harmonic in range(1, int(min(25, 0.45 * rate / pitch))):
            size = np.sin(harmonic * 0.6) / harmonic**1.5 * np.exp(-time * (9 + harmonic))
            cycles = pitch * harmonic * time * (1 + 1e-4 * harmonic) + random.random()
            note = note + size * np.sin(2 * np.pi * cycles)
        note = note + random.normal(0, 0.05, len(time)) * np.exp(-time * 60)  # the pick
        part = sound[int(start * rate) :][: len(time)]
        part += random.uniform(0.03, 0.4) * note[: len(part)]
    return sound + random.normal(0, 1e-4, len(sound))


def filtered(samples, response):
    size = 1 << (len(samples) + len(response)).bit_length()
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)]


def low_pass(samples, pole, order=1):
    for _ in range(order):
        samples = filtered(samples, (1 - pole) * pole ** np.arange(1000))
    return samples


def high_pass(samples, pole):
    return samples - low_pass(np.r_[0, samples[:-1]], pole)


def overdrive(samples, gain=8, tone=0.5):
    return 0.4 * low_pass(np.tanh(gain * samples), tone)


def fuzz(samples):
    """Clipped unevenly at nearly every level, and then dull."""
    return 0.3 * high_pass(low_pass(np.clip(300 * samples, -1, 0.6), 0.6, 2), 0.99)


def stack(samples):
    """Two stages of high gain, and a speaker that rings."""
    first = np.tanh(60 * high_pass(samples, 0.9) + 0.3)
    second = np.tanh(10 * high_pass(low_pass(first, 0.5), 0.98))
    steps = np.arange(300)
    return 0.03 * low_pass(filtered(second, 0.93**steps * np.sin(0.35 * (steps + 1))), 0.5, 2)


AMPLIFIERS = {
    "clipper": lambda samples: 0.5 * np.tanh(20 * samples),
    "overdrive": overdrive,
    "fuzz": fuzz,
    "stack": stack,
}


def recorded(samples, latency=0, sign=1, noise=0.0):
    late = np.r_[np.zeros(latency), samples] if latency >= 0 else samples[-latency:]
    return sign * late + np.random.default_rng(99).normal(0, noise, len(late))


def write(path, samples, rate=RATE, subtype="FLOAT"):
    soundfile.write(path, samples, rate, subtype)
    return path


def esr(output, target):
    return float(np.sum((output - target) ** 2) / np.sum(target**2))
