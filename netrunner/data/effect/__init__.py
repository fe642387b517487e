"""`type=audio` with sound as the target too: an amplifier or a pedal, sample by sample."""
