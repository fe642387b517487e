"""The YAML spelling: `net`, `data` and a list of `layers`.

Values stay text until the schema types them, so `1e-3` is a number and a column may be called `no`.
"""

import re

import yaml

from netrunner.config.sections import Section, brief
from netrunner.support.errors import ConfigError, Location, suggest

MAX_NESTING = 16
MAX_ALIASES = 1000
MAX_ENTRIES = 100_000  # with aliases spelt out
_MERGE = "<<"
_LAYER_FORM = "write a layer as `- lstm: {output: 128}` or `- softmax`"


def parse_yaml(text: str, source: str) -> list[Section]:
    try:
        _check_limits(text, source)
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        fix = "indent with spaces, and put a space after each colon"
        if re.search(r"^\[net\]", text, re.MULTILINE):
            fix = "this looks like a cfg, so give it a name that ends in .cfg"
        elif "\xa0" in text:
            fix = f"replace the no-break space on line {_line_at(text, text.index(chr(0xA0)))}"
        elif "escape" in str(error.problem):
            fix = "put a path with backslashes in single quotes"
        trouble = ", ".join(filter(None, [error.context, error.problem]))
        cause = f"this is not valid YAML: {trouble[:200]}"
        raise ConfigError(cause, fix, Location(source, line)) from None
    except yaml.reader.ReaderError as error:
        where = Location(source, _line_at(text, error.position))
        cause = f"YAML can't hold the character {chr(error.character)!a}"
        raise ConfigError(cause, "remove it", where) from None
    except (ValueError, OverflowError):  # PyYAML's own, for an escape beyond Unicode
        raise ConfigError("an escape in this YAML is no character", "remove it", source) from None
    return [] if root is None else _Reader(source).sections(root)


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _check_limits(text: str, source: str) -> None:
    depth = aliases = 0
    for count, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_NESTING or aliases > MAX_ALIASES or count > MAX_ENTRIES:
            raise ConfigError(
                f"YAML may nest {MAX_NESTING} deep, use {MAX_ALIASES:,} aliases"
                f" and hold {MAX_ENTRIES:,} values",
                "write the values out plainly",
                Location(source, event.start_mark.line + 1 if event.start_mark else None),
            )


def _is_null(node: yaml.Node) -> bool:
    """An unquoted null leaves its key unset."""
    unquoted = isinstance(node, yaml.ScalarNode) and not node.style
    return unquoted and node.value in ("~", "null", "Null", "NULL")


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._entries = 0

    def sections(self, root: yaml.Node) -> list[Section]:
        parts: dict[str, list[Section]] = {}
        for key, value in self._pairs(root, "start with `net:`, and list the layers in `layers:`"):
            name = self._text(key).lower()
            if name in parts:
                raise ConfigError(f"'{name}' appears twice", "join the two", self._where(key))
            if name == "layers":
                if not isinstance(value, yaml.SequenceNode):
                    raise ConfigError("'layers' is not a list", _LAYER_FORM, self._where(key))
                parts[name] = [self._layer(item) for item in value.value]
            elif name in ("net", "data", "tune"):
                parts[name] = [self._section(key, value)]
            else:
                fix = suggest(name, ["net", "data", "layers", "tune"])
                raise ConfigError(
                    f"there is no top-level key '{brief(name)}'", fix, self._where(key)
                )
        order = ("net", "data", "layers", "tune")
        return [section for name in order for section in parts.get(name, [])]

    def _layer(self, item: yaml.Node) -> Section:
        if isinstance(item, yaml.ScalarNode):
            return Section(item.value, self._where(item))
        pairs = self._pairs(item, _LAYER_FORM)
        if len(pairs) != 1:
            fix = f"{_LAYER_FORM}, or indent its options further than its name"
            raise ConfigError("a layer must have exactly one name", fix, self._where(item))
        return self._section(*pairs[0])

    def _section(self, name: yaml.Node, body: yaml.Node) -> Section:
        section = Section(self._text(name), self._where(name))
        if body.value != "" and not _is_null(body):
            self._fill(section, body, depth=0)
        section.entries = {
            key: each for key, each in section.entries.items() if each.value is not None
        }
        return section

    def _fill(self, section: Section, body: yaml.Node, depth: int) -> None:
        """Merged entries (depth above 0) give way to those already there."""
        if depth > MAX_NESTING:
            raise ConfigError("merges nest too deeply", "write them out", self._where(body))
        pairs = self._pairs(body, "write options as `key: value`, with a space after the colon")
        for key, value in sorted(pairs, key=lambda pair: pair[0].value == _MERGE):
            name = self._text(key)
            if name == _MERGE:
                for merged in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self._fill(section, merged, depth + 1)
            elif depth == 0 or name.lower() not in section.entries:
                listed = isinstance(value, yaml.SequenceNode)
                text = list(map(self._text, value.value)) if listed else self._text(value)
                section.add(name, None if _is_null(value) else text, self._where(key))

    def _pairs(self, node: yaml.Node, fix: str) -> list[tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            raise ConfigError("expected `key: value` pairs here", fix, self._where(node))
        self._count(node)
        return node.value

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise ConfigError(
                "expected a plain value here", "remove the nesting", self._where(node)
            )
        self._count(node)
        return node.value

    def _count(self, node: yaml.Node) -> None:
        self._entries += 1
        if self._entries > MAX_ENTRIES:
            cause = f"the config spells out to over {MAX_ENTRIES:,} values"
            raise ConfigError(cause, "use fewer aliases", self._where(node))

    def _where(self, node: yaml.Node) -> Location:
        return Location(self._source, node.start_mark.line + 1)
