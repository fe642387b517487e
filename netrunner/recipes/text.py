"""Plain text gets LSTMs that predict the next character, as large as the text can support."""

from netrunner.recipes.draft import (
    BUDGET,
    Commented,
    Draft,
    Keys,
    head,
    patience,
    recurrent_work,
    rounded,
)
from netrunner.recipes.request import InitRequest
from netrunner.support.errors import DataError

_ALPHABET = 100  # about, to size the run


def draft(request: InitRequest) -> Draft:
    if not request.source.is_file():
        fix = "join the files into one; or if they are tables, name a column with --target"
        raise DataError("a model of plain text trains on one file", fix, request.name)
    size = request.source.stat().st_size
    words = request.options.symbols == "words"
    large = size >= 200_000
    units, batch, steps = (
        (256, 32, 64) if large else (128, 32, 32) if size >= 20_000 else (64, 8, 32)
    )
    # A second layer and layer norm pay for their time on characters, but overfit words.
    if deep := large and not words:
        units, batch = 192, 16
    symbols, outputs = (size / 5, min(size / 50, 50_000)) if words else (size, _ALPHABET)
    recurrent = recurrent_work(4, 0, units) + deep * recurrent_work(4, units, units)
    work = (recurrent + 6 * units * outputs) * batch * steps
    updates = rounded(min(max(20 * symbols / (batch * steps), 200), max(2.5 * BUDGET / work, 200)))
    net: Keys = {
        "batch": Commented(batch, "places in the text that are read side by side"),
        "time_steps": Commented(steps, "symbols that each of them reads in an update"),
        "max_batches": Commented(
            updates, "updates; raise it if validation is still improving at the end"
        ),
        "optimizer": "adamw",
        "learning_rate": 0.007 if deep else 0.01,
        "b2": 0.99 if deep else None,
        "decay": 0.1 if deep else 0.2,
        "burn_in": Commented(20, "updates over which the learning rate warms up"),
        "power": 1,
        "cooldown": Commented(0.7, "the rate falls to zero over this last share of the run"),
        "max_grad_norm": 1,
        "patience": patience(5),
        "precision": Commented("bf16", "int16 is used where the processor lacks it"),
    }
    if not large:  # it can overfit between the default's few validations, and they are cheap
        net["eval_every"] = rounded(updates / 10)
    held = Commented(0.1 if size < 1e6 else 0.05, "the end of the text is held back for validation")
    data = {"type": "text", "train": None, "symbols": "chars", "valid_fraction": held}
    wide = Commented(1, "large initial weights, which suit one-hot inputs")
    lstm = {"output": units, "layer_norm": None if words else 1}
    layers: list[tuple[str, Keys]] = [("lstm", lstm | {"init_range": wide})] + [
        ("lstm", lstm)
    ] * deep
    layers += [("dropout", {"probability": 0.2})] * (symbols < 200_000) + head(1)
    return Draft(
        "Predicts the next symbol of a text.", net, data, layers, [f"{size:,} bytes of plain text"]
    )
