"""Invented recordings and logs, as mappings of columns."""

import numpy as np

PERIODS = {"rest": np.inf, "walk": 16, "run": 6}


def recordings(count, seed=0):
    """Of unequal lengths. A bump comes before a dip, or after it, or twice."""
    random, parts = np.random.default_rng(seed), []
    for number in range(count):
        label, length = ["down", "twice", "up"][number % 3], random.integers(70, 100)
        along = np.linspace(0, 1, length) + random.normal(0, 0.04)
        first, second = (np.exp(-(((along - at) / 0.07) ** 2)) for at in (0.3, 0.7))
        x = {"down": first - second, "twice": first + second, "up": second - first}[label]
        noise = random.normal(0, 0.1, (2, length))
        ids, labels = np.full(length, number), np.full(length, label)
        parts.append(
            {
                "clip": ids,
                "t": np.arange(length),
                "x": 50 + x + noise[0],
                "y": noise[1],
                "label": labels,
            }
        )
    return joined(parts)


def activity_log(subjects, seed=0, bouts=8, offsets=0.0):
    """Each activity has a pace and a level of its own. Running is rare."""
    random, parts = np.random.default_rng(seed), []
    for number in range(subjects):
        names = np.resize(["rest", "walk", "run", "walk"], bouts)
        activity = np.repeat(
            names, random.integers(300, 500, bouts) // np.where(names == "run", 2, 1)
        )
        periods, rows = np.vectorize(PERIODS.get)(activity), len(activity)
        phase, noise = np.cumsum(2 * np.pi / periods), random.normal(0, 0.1, (2, rows))
        x, y = noise + random.normal(0, offsets, (2, 1))
        x, y = x + np.sin(phase) * (periods < 99), y + 6 / periods
        parts.append(
            {
                "subject": np.full(rows, f"s{number}"),
                "t": np.arange(rows),
                "x": x,
                "y": y,
                "activity": activity,
            }
        )
    return joined(parts)


def wear_log(machines, seed=0):
    """Heat rises as a machine's life runs out."""
    random, parts = np.random.default_rng(seed), []
    for number in range(machines):
        life = np.arange(random.integers(60, 120))[::-1]
        heat, hum = np.exp(-life / 40) + random.normal(0, 0.03, (2, len(life)))
        parts.append(
            {
                "pump": np.full(len(life), 100 + number),
                "cycle": np.arange(len(life)),
                "heat": heat,
                "hum": hum,
                "life": life,
            }
        )
    return joined(parts)


def joined(parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def without(table, *names):
    return {name: values for name, values in table.items() if name not in names}
