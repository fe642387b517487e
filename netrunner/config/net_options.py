"""The [net] section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from netrunner.options import AnyCase, CommaList, Flag, Options, Probability, Width

Count = Annotated[int, Field(ge=0, le=1 << 53)]
Positive = Annotated[int, Field(ge=1, le=1 << 30)]
Policy = Literal["constant", "step", "steps", "exp", "poly", "sigmoid", "random", "sgdr", "cosine"]


class NetOptions(Options):
    """Sizes of a batch, and how to train."""

    inputs: Width | None = None
    """Features in each step, or the number of symbols. By default taken from the data."""
    static_inputs: int | None = Field(None, ge=0, le=1 << 24)
    """Features with one value for a whole sequence. By default taken from the data."""
    batch: Positive = 1
    """The batch size: rows or sequences in one update."""
    subdivisions: Positive = 1
    """Gradient accumulation: splits a batch into this many parts, to save memory."""
    time_steps: Positive = 1
    """The sequence length in training, which gradients flow back through. For a series, the
    look-back window."""
    max_batches: Count = 0
    """The number of updates to train for."""
    epochs: float | None = Field(None, gt=0, le=1e9)
    """Passes over the data to train for, in place of `max_batches`."""
    optimizer: Annotated[Literal["sgd", "adam", "adamw"], AnyCase] = "sgd"
    """`sgd` is stochastic gradient descent with momentum, as darknet does it."""
    adam: Flag = False
    """darknet's way to say `optimizer=adam`."""
    learning_rate: float = Field(0.001, ge=0, le=1e38)
    """The base learning rate, which `policy` varies over the run."""
    momentum: Probability = 0.9
    """The momentum of `sgd`."""
    decay: float = Field(0.0001, ge=0)
    """Weight decay. `sgd` and `adamw` apply it to weight matrices, and `adam` to biases too."""
    b1: Probability = 0.9
    """Adam's beta1: the decay of its moving average of the gradients."""
    b2: Probability = 0.999
    """Adam's beta2: the decay of its moving average of their squares."""
    eps: float = Field(1e-7, ge=1e-30)
    """Adam's epsilon, which is added to its denominator."""
    max_grad_norm: float = Field(0.0, ge=0)
    """Gradient clipping: the largest norm that a gradient may have. 0 turns it off."""
    average: Probability = 0.0
    """Validate and save an exponential moving average (EMA) of the weights, with this decay, such
    as 0.99."""
    sparse_updates: Flag = False
    """Update only the [embedding] rows that have a gradient. The rest skip decay and momentum."""
    policy: Annotated[Policy, AnyCase] = "constant"
    """The learning-rate schedule."""
    burn_in: Count = 0
    """Warm-up: updates over which the rate rises as (n / burn_in) ^ power."""
    cooldown: float = Field(0.0, ge=0, le=1)
    """The share of the run, at its end, over which the learning rate fades linearly to 0."""
    power: float = Field(4.0, ge=0)
    """The exponent of `burn_in`, and of the `poly` and `random` policies."""
    step: Positive = 1
    """With `policy=step`, the updates between changes of rate. With `sigmoid`, the midpoint."""
    scale: float = Field(1.0, ge=0)
    """With `policy=step`, what each change multiplies the rate by."""
    steps: Annotated[tuple[Count, ...], CommaList] = ()
    """With `policy=steps`, the updates at which the rate changes."""
    scales: Annotated[tuple[Annotated[float, Field(ge=0)], ...], CommaList] = ()
    """What the rate is multiplied by at each of `steps`."""
    gamma: float = 1.0
    """With `policy=exp`, what each update multiplies the rate by. With `sigmoid`, the steepness."""
    learning_rate_min: float = Field(1e-5, ge=0)
    """The rate at which the `sgdr` and `cosine` policies end."""
    sgdr_cycle: Positive | None = None
    """With `policy=sgdr` (warm restarts), the updates in the first cycle. By default the whole
    run."""
    sgdr_mult: Positive = 2
    """Each `sgdr` cycle is this many times as long as the one before."""
    eval_every: Positive | None = None
    """Updates between validations. By default validations are spaced to take 2.5% of the work."""
    patience: Count = 0
    """Early stopping: stop after this many validations without a new best. 0 turns it off."""
    refit: Flag = False
    """After training, train again on all rows, validation rows included, for as many updates as
    gave the best score."""
    ensemble: int = Field(1, ge=1, le=100)
    """Train this many copies of the network from different seeds, and average them."""
    checkpoint_seconds: float = Field(60.0, gt=0)
    """Seconds between checkpoints."""
    seed: Count = 1
    """The random seed for the initial weights, the order of the data and dropout."""
    precision: Annotated[Literal["float32", "int16", "bf16", "tf32"], AnyCase] = "float32"
    """The number format of matrix products in training. Weights and state stay float32."""
    batch_norm: Annotated[Literal["pjreddie", "alexeyab"], AnyCase] = "pjreddie"
    """Which darknet fork's batch-norm constants to use."""
    debug: Flag = False
    """Print the size of each layer's activations and gradients after every call."""

    @property
    def rule(self) -> Literal["sgd", "adam", "adamw"]:
        return "adam" if self.adam and self.optimizer == "sgd" else self.optimizer

    @property
    def streams(self) -> int:
        """Sequences in one call."""
        return self.batch // self.subdivisions

    @property
    def rows_per_update(self) -> int:
        """What darknet adds to `seen`."""
        return self.streams * self.subdivisions * self.time_steps

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.subdivisions > self.batch:
            raise ValueError(
                f"subdivisions={self.subdivisions} is more than batch={self.batch}",
                "lower subdivisions",
                "subdivisions",
            )
        if self.policy == "steps" and not 0 < len(self.steps) <= len(self.scales):
            raise ValueError(
                "policy=steps needs steps, and a scale for each of them",
                "add lists like steps=1000,1500 and scales=.1,.1",
                "policy",
            )
        if self.policy == "exp" and self.gamma < 0:
            raise ValueError("policy=exp needs a positive gamma", "try gamma=0.999", "gamma")
        if self.adam and self.optimizer == "sgd" and "optimizer" in self.model_fields_set:
            raise ValueError("adam=1 contradicts optimizer=sgd", "remove one of them", "adam")
        if self.max_batches and self.epochs:
            raise ValueError("max_batches and epochs are both set", "keep one of them", "epochs")
        return self
