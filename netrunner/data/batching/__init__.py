"""Numbered examples, and the seeded order and noise with which they become batches."""
