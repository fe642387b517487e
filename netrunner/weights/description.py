"""The JSON in a weight file's trailer."""

import json
from math import prod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from netrunner.config import config_from_dict
from netrunner.data import codec_from_dict, codec_to_dict
from netrunner.model.saved import SavedModel, portable
from netrunner.network.wiring import Network

Count = Annotated[int, Field(ge=0, lt=1 << 63)]
Shape = Annotated[list[Annotated[int, Field(ge=0, lt=1 << 40)]], Field(max_length=8)]
Dtype = Literal[
    "float16", "float32", "float64", "bool",
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class StoredTensor(_Strict):
    name: str
    dtype: Dtype
    shape: Shape

    @property
    def little_endian(self) -> np.dtype:
        return np.dtype(self.dtype).newbyteorder("<")

    @property
    def byte_count(self) -> int:
        return prod(self.shape) * self.little_endian.itemsize


class Description(_Strict):
    network: dict[str, Any]
    codec: dict[str, Any] | None
    layout: Literal["pjreddie", "alexeyab"]
    parameters: dict[str, Shape]
    tensors: list[StoredTensor]  # those that follow the body
    step: Count
    scores: dict[str, float]
    checkpoint: dict[str, Any] | None

    def to_bytes(self) -> bytes:
        return json.dumps(self.model_dump(), separators=(",", ":"), default=_plain).encode()

    def build(self, source: str) -> SavedModel:
        """The model without its arrays. Raises ValueError or NetrunnerError if inconsistent."""
        codec = None if self.codec is None else codec_from_dict(self.codec)
        network = Network(config_from_dict(self.network, source), codec.shape if codec else None)
        if _shapes(network) != self.parameters:
            raise ValueError("its parameters are not those of its network")
        return SavedModel(network, {}, codec, self.step, scores=self.scores)


def describe(saved: SavedModel, layout: str, tensors: dict[str, np.ndarray]) -> Description:
    network = portable(saved.network.config).to_dict()
    config_from_dict(network)  # a config changed in code must still be one that can be read back
    return Description.model_validate(
        {
            "network": network,
            "codec": saved.codec and codec_to_dict(saved.codec),
            "layout": layout,
            "parameters": _shapes(saved.network),
            "tensors": [
                {"name": name, "dtype": array.dtype.name, "shape": list(array.shape)}
                for name, array in tensors.items()
            ],
            "step": int(saved.step),
            "scores": {name: float(score) for name, score in saved.scores.items()},
            "checkpoint": saved.checkpoint and saved.checkpoint.values,
        }
    )


def _shapes(network: Network) -> dict[str, list[int]]:
    return {name: list(parameter.shape) for name, parameter in network.parameters.items()}


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a checkpoint can't hold a {type(value).__name__} among its values")
