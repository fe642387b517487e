"""A trained model in memory: its network, its arrays and how it encodes data."""
