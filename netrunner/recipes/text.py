"""Plain text gets an LSTM that predicts the next character, as wide as the text can support."""

from netrunner.recipes.draft import BUDGET, Draft, Keys, Noted, head, recurrent_work, rounded
from netrunner.recipes.request import Request

_ALPHABET = 100  # about, to size the run


def draft(request: Request) -> Draft:
    size = request.path.stat().st_size
    words = request.options.symbols == "words"
    units, batch, steps = (
        (64, 8, 32) if size < 20_000 else (128, 32, 32) if size < 200_000 else (256, 32, 64)
    )
    symbols, outputs = (size / 5, min(size / 50, 50_000)) if words else (size, _ALPHABET)
    work = (recurrent_work(4, 0, units) + 6 * units * outputs) * batch * steps
    updates = rounded(min(max(20 * symbols / (batch * steps), 200), max(2.5 * BUDGET / work, 200)))
    net: Keys = {
        "batch": Noted(batch, "places in the text that are read side by side"),
        "time_steps": Noted(steps, "symbols that each of them reads in an update"),
        "max_batches": Noted(updates, "updates; more may help if validation is still improving"),
        "optimizer": "adamw",
        "learning_rate": 0.01,
        "decay": 0.2,
        "burn_in": Noted(20, "the rate rises in a line at first,"),
        "power": 1,
        "cooldown": Noted(0.7, "and falls to zero over this share of the run"),
        "max_grad_norm": 1,
        "patience": Noted(5, "stop after this many validations without a new best"),
        "precision": Noted("bf16", "float32 is used where the processor lacks it"),
    }
    if size < 200_000:  # it can overfit between the default's few validations, and they are cheap
        net["eval_every"] = rounded(updates / 10)
    held = Noted(0.1 if size < 1e6 else 0.05, "the end is held back")
    data = {"type": "text", "train": None, "symbols": "chars", "valid_fraction": held}
    wide = Noted(1, "only one input is on at a time, so its weights start large")
    layers: list[tuple[str, Keys]] = [("lstm", {"output": units, "init_range": wide})]
    layers += [("dropout", {"probability": 0.2})] * (symbols < 200_000) + head(1)
    return Draft(
        "Predicts the next symbol of a text.", net, data, layers, [f"{size:,} bytes of plain text"]
    )
