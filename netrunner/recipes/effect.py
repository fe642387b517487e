"""An amplifier or a pedal gets one small LSTM and a linear output, which plug-ins can run."""

from dataclasses import replace
from pathlib import Path

from netrunner.config import Config
from netrunner.data.effect.codec import DEFAULT_WARM_UP
from netrunner.data.effect.pairs import decide_columns, sound_columns
from netrunner.data.sources import bytes_of
from netrunner.data.training_data import TrainingData
from netrunner.recipes.draft import Commented, Draft, Keys
from netrunner.recipes.request import InitRequest
from netrunner.support.wording import listed
from netrunner.tables.sources.sound_folder import holds_sound
from netrunner.tables.table import Table

_UPDATES = 45_000
_LARGEST_TABLE = 1 << 20  # bytes


def target_column(request: InitRequest) -> str | None:
    """If the data is a table whose target is a column of sound files."""
    options, source = request.options, request.source
    if options.target_audio or len(options.target) != 1 or request.kind not in (None, "audio"):
        return options.target_audio
    # A table of recordings is small, and a large one would be slow to open twice.
    if bytes_of(source) > _LARGEST_TABLE or (isinstance(source, Path) and holds_sound(source)):
        return None
    table = Table(source, options)
    columns = sound_columns(table) if table.has(options.target[0]) else []
    target = table.names[table.index(options.target[0])] if len(columns) > 1 else None
    return target if target in columns else None


def draft(request: InitRequest, target: str | None = None) -> Draft:
    """From a pair of files, or from a table that has the targets' files in the column `target`."""
    net: Keys = {
        "batch": Commented(16, "streams, each of which reads on through the recording"),
        "time_steps": Commented(512, "samples of each in an update"),
        "max_batches": Commented(_UPDATES, "updates; more give a closer match"),
        "optimizer": "adamw",
        "learning_rate": 0.04,
        "b1": 0.8,
        "b2": 0.99,
        "decay": 0.01,
        "burn_in": Commented(200, "the rate rises in a line at first,"),
        "power": 1,
        "cooldown": Commented(1, "and falls in a line to 0"),
        "max_grad_norm": 0.1,
    }
    data: Keys = {"type": "audio", "train": None, "train_target": None}
    findings = []
    if target:
        options = request.options.model_copy(update={"target_audio": target})
        (audio, target, knobs), notes = decide_columns(request.source, options)
        data |= {"audio": audio, "target_audio": target}
        data["static"] = Commented(knobs or "none", "the knobs")
        roles = {"inputs": [audio], "targets": [target], "knobs": list(knobs)}
        findings = [f"{role}: {listed(names) or 'none'}" for role, names in roles.items()]
        findings += notes
    data["warm_up"] = Commented(DEFAULT_WARM_UP, "samples that go unscored after a stream jumps")
    units = Commented(32, "AIDA-X takes 8, 12, 16, 20, 24, 32, 40, 64 or 80")
    layers: list[tuple[str, Keys]] = [
        ("lstm", {"output": units, "forget_bias": 1}),
        ("connected", {"output": 1, "activation": "linear"}),
        ("cost", {"type": Commented("esr", "add pre_emphasis=0.85 to favour the treble")}),
    ]
    return Draft(
        "Turns the input's sound into the target's, sample by sample.", net, data, layers, findings
    )


def alternatives(config: Config, data: TrainingData) -> dict[str, Config]:
    """Other configs for `tune` to try. Each can still be exported to the plug-ins."""

    def with_net(**keys: float) -> Config:
        return replace(config, net=config.net.model_copy(update=keys))

    net = config.net
    return {
        "fewer, longer streams": with_net(
            batch=max(net.batch // 2, net.subdivisions), time_steps=2 * net.time_steps
        ),
    }
