"""The [data] section."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from netrunner.options import AnyCase, CommaList, Flag, Probability
from netrunner.tables.options import Name, Names, ReadingOptions

_COMMON = {"type", "train", "valid", "valid_fraction", "folds"}
_EXAMPLES = {"group", "split_seed", "max_validation"}
_WORDS = {"symbols", "min_count", "max_words", "lowercase"}
_COLUMNS = {"target", "features", "categorical", "task", "log", "asinh", "outliers", "id"}
_COLUMNS |= {"time", *_EXAMPLES, *ReadingOptions.model_fields}
_ORDERED = _COLUMNS | {"static", "rows_per_step"}
_WINDOWS = {"horizon", "center", "rescale", "separate", "calendar", "season"}
_WINDOWS |= {"duplicates", "frequency", "gaps"}
_WINDOWS |= {"known", "known_history", "future_calendar", "holidays"}
_WINDOWS |= {"bounded", "quantiles", "balance", "recency", "truncate", "differences"}
AUGMENTATION = {"noise", "shift", "gain", "warp"}
_LENGTHS = {"max_steps", "window", "stride"}
_SOUND = {"audio", "max_seconds", "pitch", "time_shift", "time_mask"}
_PAIRS = {"train_target", "valid_target", "target_audio", "static", "sample_rate", "latency"}
_PAIRS |= {"channel", "target_channel", "warm_up"}
_TAGS = {"prefixes", "suffixes", "word_dropout"}
KEYS = {
    "text": _COMMON | _WORDS,
    "table": _COMMON | _COLUMNS | {"noise"},
    "series": _COMMON | _ORDERED | _WINDOWS | {"noise", "warm_up"},
    "sequences": _COMMON | _ORDERED | _WORDS | AUGMENTATION | _LENGTHS | {"text"},
    "audio": _COMMON | _COLUMNS | _SOUND | _PAIRS | AUGMENTATION - {"shift"},
    "tags": _COMMON | _COLUMNS | _TAGS | {"text", "min_count", "max_words", "max_steps"},
    "arrays": _COMMON | {"task", "symbols", "noise", *_EXAMPLES},
}
_NONE = BeforeValidator(lambda items: () if items in (["none"], ("none",)) else items)
_Cycles = Annotated[tuple[Literal["day", "week", "year"], ...], _NONE, AnyCase, CommaList]
_Level = Annotated[float, Field(gt=0, lt=1)]


class DataOptions(ReadingOptions):
    """Where the examples are, and how to read them."""

    type: Annotated[
        Literal["text", "table", "series", "sequences", "audio", "tags", "arrays"], AnyCase
    ]
    """What the file holds."""
    train: str | None = None
    """The training file, relative to the config. For tables, also a folder or a pattern."""
    valid: str | None = None
    """A validation file, in place of `valid_fraction`."""
    train_target: str | None = None
    """An amplifier's or a pedal's recording of the sound file in `train`."""
    valid_target: str | None = None
    """The same for `valid`."""
    valid_fraction: Probability = 0.1
    """The share of `train` held back for validation. 0 holds none."""
    group: Name | None = None
    """A column or array of subjects or machines to keep on one side of the split; or `none`."""
    folds: int | None = Field(None, ge=2, le=100)
    """Cross-validate in this many folds. Data in time order uses as many rolling origins."""
    split_seed: int = Field(0, ge=0, le=1 << 53)
    """The seed of the validation split, which `seed` never changes."""
    max_validation: int = Field(50_000, ge=1)
    """At most this many of the validation examples, evenly spaced, are scored."""
    symbols: Annotated[Literal["chars", "bytes", "words", "ids"], AnyCase] | None = None
    """How text is tokenised: by default `chars`, `bytes` with `inputs=256`, `words` in a column."""
    min_count: int = Field(2, ge=1)
    """Words seen less often in training are read as one unknown word."""
    max_words: int = Field(50_000, ge=1, lt=1 << 20)
    """Only this many of the commonest words, or labels of an input, are kept."""
    lowercase: Flag = False
    """Read words, or a `text` column, in lower case."""
    target: Names = ()
    """The columns to predict."""
    features: Names | None = None
    """The input columns, or `none`. By default all but counters, constants, ids, dates and text."""
    categorical: Names = ()
    """Columns whose numbers are labels rather than amounts."""
    task: Annotated[Literal["classify", "regress"], AnyCase] | None = None
    """Whether numeric targets are classes. By default they are if the network ends in [softmax]."""
    log: Names = ()
    """Positive columns to log-transform, as for multiplicative seasonality."""
    asinh: Names = ()
    """Inputs whose outliers are compressed, so that they don't drown out the other values."""
    outliers: Names = ()
    """Columns in which brief outliers, such as a sensor's glitches, are treated as missing."""
    id: Names = ()
    """The columns that tell series or sequences apart. A table's are copied to its predictions."""
    time: Name | None = None
    """The column that orders the rows, several as `year+month`, or `none`. The end is held back."""
    static: Names = ()
    """Static covariates, with one value for a series or sequence. For an amplifier, the knobs."""
    text: Name | None = None
    """The column whose text is each row's sequence; for tags, the column of words."""
    prefixes: int = Field(3, ge=0, le=16)
    """A word to tag is embedded with its first letter, its first two, and so on up to this many."""
    suffixes: int = Field(5, ge=0, le=16)
    """The same for its last letters."""
    word_dropout: float = Field(1.0, ge=0, le=1000)
    """In training, a word or affix seen n times is hidden with a chance of this / (this + n)."""
    audio: Name | None = None
    """The column that holds the paths of sound files."""
    target_audio: Name | None = None
    """The column with the paths of an amplifier's or a pedal's recordings of those files."""
    sample_rate: int | None = Field(None, ge=1000, le=384_000)
    """The sample rate of an amplifier's model. By default the input's, up to 48,000."""
    latency: int | None = Field(None, ge=-(1 << 30), le=1 << 30)
    """Move each target this many samples earlier, rather than measuring how late it is."""
    channel: int | None = Field(None, ge=1, le=1024)
    """The input's channel, from 1. By default the first that has sound."""
    target_channel: int | None = Field(None, ge=1, le=1024)
    """The same for the target."""
    warm_up: int | None = Field(None, ge=0, le=1 << 24)
    """Train on stateful streams, and leave this many steps unscored after each jump.
    For an amplifier it is 1024 by default."""
    max_seconds: float = Field(10.0, ge=0.1, le=3600)
    """Longer sound trains and is scored in pieces, and `predict` searches it for sounds."""
    horizon: int = Field(1, ge=0, le=100_000)
    """Rows to forecast. 0 predicts each row's own target from the other columns."""
    rows_per_step: int = Field(1, ge=1, le=100_000)
    """Rows that the network reads side by side as one step."""
    center: Annotated[Literal["last", "mean", "season", "none"], AnyCase] | None = None
    """What to subtract from each window. The default is `last` when forecasting numbers."""
    rescale: Flag = True
    """Also divide a centred window by its standard deviation."""
    separate: Flag = False
    """Treat each target as a series of its own, all through the same weights."""
    calendar: _Cycles = ()
    """Calendar inputs, for the time of any of `day`, `week` and `year`; or `none`."""
    future_calendar: _Cycles = ()
    """The same for the times being forecast."""
    known: Names = ()
    """Future covariates: inputs that are known for the rows being forecast, such as prices."""
    known_history: int | None = Field(None, ge=0, le=100_000)
    """Past rows of `known` and `holidays` that a forecast reads. By default the horizon."""
    holidays: Annotated[str, Field(max_length=40)] | None = None
    """The country whose public holidays are known inputs, as in `US`, or `DE-BY` for a region."""
    bounded: Names = ()
    """Targets that are never forecast below 0, nor shares above 1 or 100."""
    quantiles: Annotated[tuple[_Level, ...], _NONE, CommaList] = ()
    """The quantiles that `predict` writes by default, if not all of `[cost]`'s."""
    balance: Flag = False
    """Series count equally in training: sampled equally often, with errors weighted as in MASE."""
    recency: float = Field(1.0, ge=1, le=100)
    """Draw later windows more often: with 2, half of them from the last quarter of each series."""
    truncate: Probability = 0.0
    """With `center=season`, this share of training windows keeps only its last few rows."""
    differences: Flag = False
    """With `center=season`, the network also reads each target's changes over a season."""
    season: int | None = Field(None, ge=1, le=1_000_000)
    """The seasonal period in rows, for `center`, MASE and the baseline. By default detected."""
    duplicates: Annotated[Literal["first", "last", "mean", "sum"], AnyCase] | None = None
    """How to merge rows with the same id and time, which are otherwise refused."""
    frequency: Annotated[Literal["auto", "mixed", "none"], AnyCase] = "auto"
    """`mixed` lets each series keep its own frequency; `none` treats rows as evenly spaced."""
    gaps: Annotated[Literal["missing", "zero"], AnyCase] | None = None
    """What a time without a row means: that its targets are unknown, or that they are 0."""
    max_steps: int | None = Field(None, ge=1)
    """Longer sequences are subsampled, or split if each step has a target. Texts are truncated."""
    window: int | None = Field(None, ge=1)
    """With a target at each step, train on sliding windows of this many rows."""
    stride: int | None = Field(None, ge=1)
    """Rows from the start of one `window` to the next. By default an eighth of it."""
    noise: float = Field(0.0, ge=0, le=100)
    """Augmentation: the standard deviation of noise added to each input."""
    shift: float = Field(0.0, ge=0, le=100)
    """Augmentation: the standard deviation of an offset added to each input of a sequence."""
    gain: float = Field(0.0, ge=0, le=1)
    """Augmentation: the standard deviation of a factor that scales each input of a sequence."""
    warp: float = Field(0.0, ge=0, le=1)
    """Augmentation by time warping: the standard deviation of the logarithm of the speed."""
    pitch: float = Field(0.0, ge=0, le=0.5)
    """Augmentation by resampling sound: the standard deviation of the logarithm of the speed."""
    time_shift: float = Field(0.0, ge=0, le=10)
    """Augmentation: each end of a clip of sound moves by up to this many seconds."""
    time_mask: Probability = 0.0
    """Augmentation: a stretch of up to this share of a clip of sound is silenced."""

    @property
    def has_columns(self) -> bool:
        return self.type not in ("text", "arrays")

    @property
    def kind(self) -> str:
        """The type, but `effect` where sound has sound as its target."""
        return "effect" if self.train_target or self.target_audio else self.type

    @model_validator(mode="after")
    def _fits_the_type(self) -> Self:
        for key in sorted(self.model_fields_set - KEYS[self.type]):
            types = " or ".join(kind for kind, keys in KEYS.items() if key in keys)
            cause = f"type={self.type} has no use for '{key}'"
            raise ValueError(cause, f"remove the line, or use type={types}", key)
        if self.type == "audio":
            self._check_sound_keys()
        if self.folds and self.valid:
            raise ValueError("folds and valid each say what validates", "keep one of them", "folds")
        if self.stride and not self.window:
            raise ValueError("stride is the distance between windows", "set window too", "stride")
        return self

    def _check_sound_keys(self) -> None:
        """A weight file's config has no paths, which would say whether its target is sound."""
        given = self.model_fields_set
        if self.kind == "effect":
            useful = _COMMON | _PAIRS | {"audio", *ReadingOptions.model_fields}
            useful -= {"audio", "target_audio", "static"} if self.train_target else set()
            for key in sorted(given - useful):
                raise ValueError(f"a pair of recordings has no use for '{key}'", "remove it", key)
        for key in sorted(given & _PAIRS) if self.train and self.kind == "audio" else ():
            cause = f"'{key}' is for sound whose target is sound"
            raise ValueError(cause, "remove the line, or set train_target or target_audio", key)
        if self.valid_target and not self.valid:
            raise ValueError(
                "valid_target is the recording of valid", "set that too", "valid_target"
            )
