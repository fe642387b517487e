"""Calendar inputs: where in the day, the week and the year each step falls."""

import numpy as np

from netrunner.tables.times.days import DAY, WEEK, YEAR

CYCLES = {"day": DAY, "week": WEEK, "year": YEAR}
HARMONICS = {"day": 2, "week": 3, "year": 2}  # three tell all seven weekdays apart


class Calendar:
    """The phases of daily, weekly and yearly cycles, as sines and cosines of their harmonics."""

    def __init__(self, cycles: tuple[str, ...]) -> None:
        waves = [(cycle, turns + 1) for cycle in cycles for turns in range(HARMONICS[cycle])]
        self.names = [
            f"{wave}({turns}/{cycle})" for cycle, turns in waves for wave in ("sin", "cos")
        ]
        self.rates = np.repeat([turns / CYCLES[cycle] for cycle, turns in waves], 2)
        self._leads = np.tile(np.array([0, np.pi / 2], np.float32), len(waves))

    def __call__(self, seconds: np.ndarray) -> np.ndarray:
        turns = seconds[..., None] * self.rates
        turns -= np.floor(turns)
        return np.sin(turns.astype(np.float32) * np.float32(2 * np.pi) + self._leads)
