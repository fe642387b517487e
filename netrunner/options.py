"""The base of every config section's typed options."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MAX_WIDTH = 1 << 24  # symbol ids and column numbers stay exact in float32
_LARGEST = 3e38


class Options(BaseModel):
    """Immutable and validated. A field's docstring is its line in the config reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="after")
    def _within_float32(self) -> Self:
        for key, value in vars(self).items():
            if isinstance(value, float) and abs(value) > _LARGEST:
                raise ValueError(f"{key}={value} is too large", f"keep it within {_LARGEST}", key)
        return self


class Quoted(str):
    """Text that a cfg has in quotes, so that a comma in it does not start another item."""


def _split_commas(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Quoted):
        return [item.strip() for item in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


def _lower(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_lower(item) for item in value]
    return value.lower() if isinstance(value, str) else value


def _nonzero(value: Any) -> Any:
    """darknet's flags are on for any whole number but 0."""
    text = str(value).lstrip("+-")
    return text.strip("0") != "" if text.isdecimal() else value


CommaList = BeforeValidator(_split_commas)
AnyCase = BeforeValidator(_lower)
Flag = Annotated[bool, BeforeValidator(_nonzero)]
Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]
Probability = Annotated[float, Field(ge=0, lt=1)]
