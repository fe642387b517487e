import sys
from pathlib import Path
from typing import Any

import click

from netrunner.cli import options
from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import note, write_text


@click.command("rnn")
@click.argument("action", type=click.Choice(["train", "generate", "valid", "vec"]))
@click.argument("cfg", type=options.INPUT_FILE)
@click.argument("weights", type=options.INPUT_FILE, required=False)
@click.option("-file", "file", metavar="FILE", help="Text to train on. [data/shakespeare.txt]")
@click.option("-seed", "seed", default="\n\n", help="Text to feed first. [two line ends]")
@click.option(
    "-len",
    "length",
    type=click.IntRange(0),
    default=1000,
    metavar="N",
    help="Symbols to add. [1000]",
)
@click.option(
    "-temp",
    "temperature",
    type=click.FloatRange(0),
    default=0.7,
    metavar="T",
    help="Lower is safer. [0.7]",
)
@click.option("-srand", "srand", type=int, help="Repeat a draw, or seed training.")
@click.option("-clear", "clear", is_flag=True, help="Train WEIGHTS from step 0.")
@click.option("-tokenized", "tokenized", is_flag=True, help="The text is whole-number ids.")
@click.option("-tokens", "tokens", type=options.INPUT_FILE, help="Each id's text, one a line.")
@click.option("-i", "gpu", type=int, metavar="N", help="The same as --device gpu:N.")
@click.option("-nogpu", "nogpu", is_flag=True, help="The same as --device cpu.")
@click.option("--out", type=click.Path(file_okay=False), metavar="DIR", help="The run's folder.")
@click.option("--set", "overrides", multiple=True, metavar="SECTION.KEY=VALUE", help="As in train.")
@options.device
@options.threads
@options.dialect
def command(action: str, cfg: Path, weights: Path | None, **flags: Any) -> None:
    """darknet's own command line for text models.

    \b
      netrunner rnn train rnn.train.cfg -file input.txt
      netrunner rnn generate rnn.cfg final.weights -seed Chapter -len 500 -srand 1
      netrunner rnn valid rnn.cfg final.weights < test.txt
      netrunner rnn vec rnn.cfg final.weights < lines.txt
    """
    from netrunner.config import read_config

    if flags["nogpu"] or flags["gpu"] is not None:
        flags["device"] = "cpu" if flags["nogpu"] or flags["gpu"] < 0 else f"gpu:{flags['gpu']}"
    if flags["srand"] is not None:
        flags["srand"] %= 1 << 32  # as C's srand takes it
    if action == "train":
        return _train(cfg, weights, flags)

    from netrunner.api.loading import build, load
    from netrunner.interop.darknet.rnn_command import CharRnn

    config = read_config(cfg, flags["overrides"])
    place = {name: flags[name] for name in ("device", "threads")}
    model = load(weights, config, flags["dialect"], **place) if weights else build(config, **place)
    if not weights:
        for line in [*config.notes, "no WEIGHTS were given, so these are untrained"]:
            note(line)
    network = CharRnn(model, flags["seed"], flags["tokenized"])
    if action == "generate":
        settings = (flags[name] for name in ("length", "temperature", "srand", "tokens"))
        pieces = network.generate(*settings)
    else:
        pieces = (network.valid if action == "valid" else network.vec)(sys.stdin.buffer.read())
    return write_text(sys.stdout.buffer, pieces)


def _train(cfg: Path, weights: Path | None, flags: dict[str, Any]) -> None:
    from netrunner.api.training import train
    from netrunner.cli.train import print_result
    from netrunner.config import read_config
    from netrunner.config.overrides import parse_overrides
    from netrunner.interop.darknet.rnn_command import training_overrides

    given = parse_overrides(flags["overrides"])
    config = read_config(cfg, [each for each in given if each.section != "data"])
    overrides = [*training_overrides(config, flags["file"], flags["tokenized"]), *given]
    settings = {name: flags[name] for name in ("out", "device", "threads", "dialect")}
    resume = weights is not None and not flags["clear"]
    try:
        run = train(
            cfg, weights, overrides=overrides, resume=resume, seed=flags["srand"], **settings
        )
    except NetrunnerError as error:
        if error.fix and "--resume" in error.fix:
            error.fix += " (`rnn train` resumes when it is given WEIGHTS without -clear)"
        raise
    print_result(run)
