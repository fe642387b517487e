"""Picks the recipe for some data, and tries its config before anyone is given it."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from netrunner.config import Config, parse_config
from netrunner.config.overrides import Override
from netrunner.data import open_data
from netrunner.data.audio.listing import audio_column, clip_roles, lists_sound
from netrunner.data.columns.judgement import judge_columns, open_table
from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.tags.recognition import holds_tagged_words, tag_roles
from netrunner.network.wiring import Network
from netrunner.recipes import arrays, effect, text
from netrunner.recipes.budget import keep_within_budget
from netrunner.recipes.columns import describe_columns, prepare_inputs
from netrunner.recipes.draft import Draft
from netrunner.recipes.giveaways import giveaways
from netrunner.recipes.request import InitRequest
from netrunner.support.errors import NetrunnerError

_DRAFT = "the config that init drafted"
_STOPPING = ("patience", "eval_every")


def tried_draft(request: InitRequest) -> tuple[Draft, list[str]]:
    """With no paths yet; and what `train` will have to say about the data."""
    sources, notes = dict(request.sources), list[str]()
    try:
        if request.has_arrays:
            draft = arrays.draft(request)
        elif request.options.train_target:
            draft = effect.draft(request)
        elif not request.has_columns:
            draft = text.draft(request)
        elif (target := effect.target_column(request)) is not None:
            draft = effect.draft(request, target)
        else:
            kind, roles = _judged(request)
            draft = import_module(f"netrunner.recipes.{kind}").draft(roles)
            text_role = {"audio": "sound files", "tags": "words"}.get(kind, "text")
            draft.findings[:0], sources["train"] = describe_columns(roles, text_role), roles.table
            draft.findings += giveaways(roles)
            del roles  # a large table would otherwise be held twice
        draft.data |= request.settled()
        data = open_data(_config(draft, sources))
        data.codec.check(Network(data.config, data.codec.shape))
    except NetrunnerError as error:
        if isinstance(error, KeyConflict) or getattr(error.where, "source", None) == _DRAFT:
            error.where = request.name
        raise
    if not data.has_validation:
        draft.net = {key: value for key, value in draft.net.items() if key not in _STOPPING}
    if data.codec.kind != "effect":  # whose run is as long for any recording
        notes += keep_within_budget(draft, data, lambda: _config(draft, sources), request)
    return draft, [*data.notes, *notes]


def _judged(request: InitRequest) -> tuple[str, Roles]:
    """The type of data, and what each column is."""
    source, options, kind = request.source, request.options, request.evident_kind
    if kind not in ("audio", "tags"):
        source = open_table(source, options, kind)  # type: ignore[arg-type]
    if kind is None and not request.given("horizon"):
        if not (request.given("text") or request.given("features")) and lists_sound(source):
            kind = "audio"
        elif holds_tagged_words(source, options):
            kind = "tags"
    if kind == "audio":
        return kind, clip_roles(source, options, None)
    if kind == "tags":
        return kind, tag_roles(source, options)
    roles = judge_columns(source, options, kind, None)  # type: ignore[arg-type]
    prepare_inputs(roles)
    if (paths := audio_column(roles.table)) in [*roles.left_out, *roles.ids]:
        roles.reasons[str(paths)] = "to learn from these sound files, name it with --audio"
    return str(roles.kind), roles


def _config(draft: Draft, sources: dict[str, object]) -> Config:
    paths = [
        Override("data", key, str(each)) for key, each in sources.items() if isinstance(each, Path)
    ]
    config = parse_config(draft.text(False, []), _DRAFT, paths)
    return replace(
        config, frames={key: each for key, each in sources.items() if not isinstance(each, Path)}
    )
