"""How the operands of products are cut into blocks that fit the caches.

A word is one float32, or two 16-bit numbers that are neighbours along the summed dimension. A
panel holds `target.panel` columns: one row of words after another. In int16 each row of the left
operand and each column of a panel starts, in every block, with one more word: its unit, the float
that 1 stands for.
"""

from dataclasses import dataclass

from netrunner.backends.cpu.layouts import LINE
from netrunner.backends.cpu.target import Target
from netrunner.graph.tensor import NumberType

PRODUCT_WORDS = 256  # the depth of a block
LEFT_BYTES = 128 << 10  # of a block's left operand, which stays in the second-level cache
# Blocks of a weight gradient: its operands are packed this many words deep, and so many wide.
OUTER_WORDS, OUTER_HEIGHT, OUTER_WIDTH = 192, 512, 128
UNBLOCKED_ROWS = 3  # a product with so few runs straight through its weights, without prefetches


@dataclass(frozen=True)
class Blocking:
    target: Target
    number: NumberType

    @property
    def scaled(self) -> bool:
        return self.number is NumberType.INT16

    @property
    def per_word(self) -> int:
        return 1 if self.number is NumberType.FLOAT32 else 2

    @property
    def word_row_bytes(self) -> int:
        return 4 * self.target.panel

    @property
    def outer_panel_bytes(self) -> int:
        return self.word_row_bytes * (OUTER_WORDS + self.scaled)

    @property
    def scratch_bytes(self) -> int:
        """A thread's room for packed operands. That of a weight gradient is the most needed."""
        return self.outer_panel_bytes * (OUTER_HEIGHT + OUTER_WIDTH) // self.target.panel

    def blocks(self, depth: int) -> dict[str, int]:
        """The fields of a job that cut a product's sum into nearly equal blocks of whole lines."""
        words, line = -(-depth // self.per_word), LINE // 4
        count = -(-words // PRODUCT_WORDS)
        block_words = -(-words // (count * line)) * line
        return {
            "depth": depth,
            "blocks": -(-words // block_words),
            "block": block_words * self.per_word,
            "block_bytes": self.word_row_bytes * (block_words + self.scaled),
        }
