"""The networks that are timed."""

import random
from dataclasses import dataclass
from math import exp, log

GATES = {"lstm": 4, "gru": 3, "elman": 1, "connected": 1}


@dataclass(frozen=True)
class Shape:
    cell: str
    layers: int
    units: int
    batch: int
    steps: int
    symbols: int  # the vocabulary, and the number of classes
    inputs: int = 0  # numeric features a step, in place of symbols
    embedding: int = 0
    option: str = ""  # peepholes, layer_norm, batch_normalize or bidirectional (unequal lengths)

    def __str__(self):
        source = f"{self.inputs} features" if self.inputs else f"{self.symbols} symbols"
        name = f"{self.option} {self.cell}".strip().replace("_", " ")
        return (
            f"{name} {self.layers}x{self.units}, batch {self.batch}, {self.steps} steps, {source}"
        )

    def lengths(self):
        if self.option != "bidirectional":
            return [self.steps] * self.batch
        draw = random.Random(0)
        return sorted((draw.randint(1, self.steps) for _ in range(self.batch)), reverse=True)

    @property
    def training_flops(self):
        """Of the products that a step needs: one-hot inputs and input gradients cost none."""
        directions = 2 if self.option == "bidirectional" else 1
        width = GATES[self.cell] * self.units * directions
        recurrent = self.units * (self.cell != "connected")
        full = self.layers * recurrent * width + (self.layers - 1) * self.units * directions * width
        full += self.units * directions * self.symbols + self.embedding * width
        return 2 * sum(self.lengths()) * (3 * full + 2 * self.inputs * width)


HEADLINE = {
    "tiny": Shape("lstm", 1, 64, 32, 96, 8),
    "small": Shape("lstm", 2, 128, 50, 50, 65),
    "medium": Shape("lstm", 2, 256, 64, 100, 256),
    "large": Shape("lstm", 2, 512, 64, 64, 256),
}
WORDS = Shape("lstm", 1, 256, 32, 35, 30_000, embedding=128)
VARIANTS = [
    Shape(cell, 2, 128, 50, 50, 65, option=option)
    for cell, option in [
        ("gru", ""),
        ("elman", ""),
        ("lstm", "bidirectional"),
        ("lstm", "peepholes"),
        ("lstm", "layer_norm"),
        ("lstm", "batch_normalize"),
    ]
]
MOST_FLOPS = 4e10  # keeps a step under a second


def draw_shapes(seed, count):
    """Widths 16 to 600, batch 1 to 512 and 5 to 2,000 steps, each uniform in its logarithm."""
    draw = random.Random(seed)

    def between(low, high):
        return round(exp(draw.uniform(log(low), log(high))))

    shapes = []
    while len(shapes) < count:
        cell = draw.choice(["lstm", "lstm", "lstm", "gru", "gru", "elman", "connected"])
        source = draw.choice(["characters"] * 4 + ["numbers"] * 3 + ["words"])
        if cell == "connected":
            source = "numbers"
        while True:  # only the sizes are drawn again, so that costly kinds keep their share
            shape = Shape(
                cell,
                layers=draw.randint(1, 3),
                units=between(16, 600),
                batch=between(1, 512),
                steps=1 if cell == "connected" else between(5, 2000),
                symbols={"characters": between(20, 256), "words": 30_000}.get(
                    source, between(2, 20)
                ),
                inputs=between(1, 200) if source == "numbers" else 0,
                embedding=between(32, 256) if source == "words" else 0,
            )
            if shape.training_flops <= MOST_FLOPS:
                break
        shapes.append(shape)
    return shapes
