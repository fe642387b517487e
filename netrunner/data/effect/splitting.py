"""Leaves out long silences, and holds back the end of each recording's playing."""

from dataclasses import dataclass, field

import numpy as np

from netrunner.data.effect.levels import played_spans
from netrunner.data.effect.takes import Take

SETTLING_SECONDS = 0.5  # that a model hears before anything is scored, as in the plug-ins


@dataclass
class SoundSplit:
    rate: int
    notes: list[str]
    training: list[Take] = field(default_factory=list)
    held_back: list[Take] = field(default_factory=list)
    trained_inputs: dict[int, int] = field(default_factory=dict)  # as the codec stores them
    _silence: int = 0

    def add(self, take: Take, fraction: float, fold: int) -> None:
        """Each later fold lies before the one before it. Takes of one input are cut alike."""
        spans, lost = played_spans(take.dry, take.wet, self.rate)
        if lost:
            muted = f"it is silent for {seconds(lost, self.rate)} while the input plays"
            self.notes.append(f"{take.name}: {muted}, and that part is left out")
        sizes = spans[:, 1] - spans[:, 0]
        self._silence += max(len(take.dry) - sizes.sum() - lost, 0)
        cuts = np.rint(sizes.sum() * (1 - fraction * np.array([fold + 1, fold]))).astype(int)
        for (start, end), before in zip(spans.tolist(), np.cumsum(sizes) - sizes, strict=True):
            low, high = np.clip(start + cuts - before, start, end).tolist()
            parts = [(start, end)] if low == high else [(start, low), (high, end)]
            self.training += [take.part(*part, history=0) for part in parts if part[0] < part[1]]
            if low < high:
                self.held_back.append(take.part(low, high, round(SETTLING_SECONDS * self.rate)))
            if low > start:
                known = self.trained_inputs.get(take.checksum, 0)
                self.trained_inputs[take.checksum] = max(low, known)

    def add_validation(self, take: Take) -> None:
        self.held_back.append(take)
        if take.checksum in self.trained_inputs:
            self.notes.append(f"{take.pair.input}: it also trains, which flatters the score")

    def describe(self) -> str:
        training, held = (seconds(length(x), self.rate) for x in (self.training, self.held_back))
        silence = f", and {seconds(self._silence, self.rate)} of silence left out"
        return f"{training} to train on, {held} to validate" + silence * bool(self._silence)


def length(takes: list[Take]) -> int:
    return sum(len(take.dry) - take.first for take in takes)


def seconds(samples: int, rate: int) -> str:
    return f"{samples / rate:,.1f} s"
