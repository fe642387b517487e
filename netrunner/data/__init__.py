"""Users' data to batches, and a network's outputs back to users' names and units.

Each type of data is a folder with a codec, which `pipeline.open_data` takes through its steps.
Nothing here runs a model.
"""

from netrunner.data.pipeline import codec_from_dict, codec_to_dict, open_data

__all__ = ["codec_from_dict", "codec_to_dict", "open_data"]
