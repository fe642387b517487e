"""The base of whatever a weight file stores as JSON."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    """Its fields are part of the weight format."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def updated(self, **changes: Any) -> Self:
        """Unlike `model_copy`, it checks the changes and leaves cached properties behind."""
        return type(self)(**{key: getattr(self, key) for key in type(self).model_fields} | changes)
