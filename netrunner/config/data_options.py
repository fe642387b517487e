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
_WINDOWS |= {"bounded", "quantiles", "balance", "recency", "truncate", "stockouts", "differences"}
_DISTORTIONS = {"noise", "gain", "warp"}
_SOUND_DISTORTIONS = {"pitch", "time_shift", "time_mask"}
AUGMENTATION = _DISTORTIONS | _SOUND_DISTORTIONS | {"shift"}
_LENGTHS = {"max_steps", "window", "stride"}
_SOUND = {"audio", "max_seconds"}
_PAIRS = {"train_target", "valid_target", "target_audio", "static", "sample_rate", "latency"}
_PAIRS |= {"channel", "target_channel", "warm_up"}
_TAGS = {"prefixes", "suffixes", "word_dropout"}
KEYS = {
    "text": _COMMON | _WORDS,
    "table": _COMMON | _COLUMNS | {"noise"},
    "series": _COMMON | _ORDERED | _WINDOWS | {"noise", "warm_up"},
    "sequences": _COMMON | _ORDERED | _WORDS | _DISTORTIONS | _LENGTHS | {"text", "shift"},
    "audio": _COMMON | _COLUMNS | _SOUND | _PAIRS | _DISTORTIONS | _SOUND_DISTORTIONS,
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
    """The kind of data, which decides the job."""
    train: str | None = None
    """The training file, relative to the config. For tables, also a folder or a glob pattern."""
    valid: str | None = None
    """A validation file, in place of `valid_fraction`."""
    train_target: str | None = None
    """To model an amplifier or a pedal: its recorded output for the sound file in `train`."""
    valid_target: str | None = None
    """Its recorded output for the sound file in `valid`."""
    valid_fraction: Probability = 0.1
    """The share of `train` that is held back for validation. With 0 there is no validation."""
    group: Name | None = None
    """A column or array that names subjects or machines. Each is held back whole or not at all.
    `none` turns this off."""
    folds: int | None = Field(None, ge=2, le=100)
    """Cross-validate in this many folds. Data in time order is split at this many points in time
    (rolling origins)."""
    split_seed: int = Field(0, ge=0, le=1 << 53)
    """The random seed for the validation split, which `seed` in [net] never changes."""
    max_validation: int = Field(50_000, ge=1)
    """At most this many of the validation examples, evenly spaced, are scored."""
    symbols: Annotated[Literal["chars", "bytes", "words", "ids"], AnyCase] | None = None
    """How text is split into tokens. The default is `chars`; `bytes` if `inputs=256`; and `words`
    for a `text` column."""
    min_count: int = Field(2, ge=1)
    """Words seen less often in training are read as one unknown word."""
    max_words: int = Field(50_000, ge=1, lt=1 << 20)
    """The vocabulary size: only this many of the commonest words, or of a column's labels, are
    kept."""
    lowercase: Flag = False
    """Read words, or a `text` column, in lower case."""
    target: Names = ()
    """The columns to predict."""
    features: Names | None = None
    """The input columns, or `none`. By default every column except counters, constants, ids, dates
    and free text."""
    categorical: Names = ()
    """Columns whose numbers are categories, such as codes, rather than amounts."""
    task: Annotated[Literal["classify", "regress"], AnyCase] | None = None
    """Whether numeric targets are classes. By default they are if the network ends in [softmax]."""
    log: Names = ()
    """Positive columns to log-transform. It suits values that vary by percentages, as in
    multiplicative seasonality."""
    asinh: Names = ()
    """Inputs to transform with asinh, which shrinks extreme values as a logarithm does, but allows
    0 and negative values."""
    outliers: Names = ()
    """Columns in which brief outliers, such as a sensor's glitches, are treated as missing."""
    id: Names = ()
    """The columns that tell series or sequences apart. In a table, columns to copy to the
    predictions."""
    time: Name | None = None
    """The column of dates or times, several joined as in `year+month`, or `none`. The latest rows
    are held back for validation."""
    static: Names = ()
    """Static covariates: columns with one value for a whole series or sequence. For an amplifier,
    its knobs' settings."""
    text: Name | None = None
    """A column of text to classify, one text in each row. For tags, the column of words."""
    prefixes: int = Field(3, ge=0, le=16)
    """The tagger also reads each word's prefixes, of up to this many letters."""
    suffixes: int = Field(5, ge=0, le=16)
    """The tagger also reads each word's suffixes, of up to this many letters."""
    word_dropout: float = Field(1.0, ge=0, le=1000)
    """In training, a word, prefix or suffix that occurs n times is read as unknown with a chance of
    `word_dropout` / (`word_dropout` + n)."""
    audio: Name | None = None
    """The column that holds the paths of sound files."""
    target_audio: Name | None = None
    """The column with the paths of an amplifier's or a pedal's recordings of those files."""
    sample_rate: int | None = Field(None, ge=1000, le=384_000)
    """The sample rate of an amplifier's model. By default the input's, up to 48,000."""
    latency: int | None = Field(None, ge=-(1 << 30), le=1 << 30)
    """The delay of the target recording, in samples. By default it is measured."""
    channel: int | None = Field(None, ge=1, le=1024)
    """The channel of the input file to use, counting from 1. By default the first that has
    sound."""
    target_channel: int | None = Field(None, ge=1, le=1024)
    """The channel of the target file to use, in the same way."""
    warm_up: int | None = Field(None, ge=0, le=1 << 24)
    """Stateful training: carry the state from batch to batch, and don't score this many steps after
    each restart. For an amplifier it is 1024 by default."""
    max_seconds: float = Field(10.0, ge=0.1, le=3600)
    """The longest clip. A longer one is cut into pieces for training and scoring, and `predict`
    searches it for sounds."""
    horizon: int = Field(1, ge=0, le=100_000)
    """The forecast horizon, in rows. With 0, each row's own target is predicted from the other
    columns."""
    rows_per_step: int = Field(1, ge=1, le=100_000)
    """Patching: the network reads this many rows at once, as one step."""
    center: Annotated[Literal["last", "mean", "season", "none"], AnyCase] | None = None
    """What is subtracted from each window to remove its level. The default is `last` when
    forecasting numbers."""
    rescale: Flag = True
    """Also divide a centred window by its standard deviation."""
    separate: Flag = False
    """Treat each target column as a series of its own, with one network for them all (channel
    independence)."""
    calendar: _Cycles = ()
    """Calendar features to add: the time of `day`, of `week` or of `year`; or `none`."""
    future_calendar: _Cycles = ()
    """Calendar features to add for the rows being forecast."""
    known: Names = ()
    """Future covariates: inputs that are known for the rows being forecast, such as prices."""
    known_history: int | None = Field(None, ge=0, le=100_000)
    """How many past rows of `known` and `holidays` a forecast reads. By default as many as the
    horizon."""
    holidays: Annotated[str, Field(max_length=40)] | None = None
    """The country whose public holidays are known inputs, as in `US`, or `DE-BY` for a region."""
    bounded: Names = ()
    """Targets whose forecasts are kept at 0 or above. Shares and percentages are also kept at or
    below 1 or 100."""
    quantiles: Annotated[tuple[_Level, ...], _NONE, CommaList] = ()
    """The quantiles that `predict` writes by default, if not all of `[cost]`'s."""
    balance: Flag = False
    """Make all series count equally in training: each is sampled equally often, and errors are
    scaled as in MASE."""
    recency: float = Field(1.0, ge=1, le=100)
    """Sample recent windows more often in training. With 2, half of them come from the last quarter
    of each series."""
    truncate: Probability = 0.0
    """With `center=season`, the share of training windows that are cut down to their last few rows,
    to learn to forecast new series."""
    stockouts: Probability = 0.0
    """With `center=season`, the share of training windows whose last rows are set to 0, to learn to
    forecast items that are sold out or discontinued."""
    differences: Flag = False
    """With `center=season`, the network also reads each target's seasonal differences."""
    season: int | None = Field(None, ge=1, le=1_000_000)
    """The seasonal period in rows, for `center`, MASE and the baseline. By default detected."""
    duplicates: Annotated[Literal["first", "last", "mean", "sum"], AnyCase] | None = None
    """How to merge rows with the same id and time, which are otherwise refused."""
    frequency: Annotated[Literal["auto", "mixed", "none"], AnyCase] = "auto"
    """`auto` detects the interval between rows. `mixed` lets each series have its own, and `none`
    treats rows as evenly spaced."""
    gaps: Annotated[Literal["missing", "zero"], AnyCase] | None = None
    """What a time with no row means: that its targets are unknown, or that they are 0, as for days
    without sales."""
    max_steps: int | None = Field(None, ge=1)
    """The longest sequence. A longer one is subsampled, or split if each step has a target. A
    longer text is truncated."""
    window: int | None = Field(None, ge=1)
    """With a target at each step, train on sliding windows of this many rows."""
    stride: int | None = Field(None, ge=1)
    """Rows from the start of one `window` to the start of the next. By default an eighth of
    `window`."""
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
