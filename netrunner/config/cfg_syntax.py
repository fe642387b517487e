"""The cfg spelling: `[section]` lines and `key=value` lines."""

import re
from collections.abc import Iterable, Mapping

from netrunner.config.sections import Section, brief
from netrunner.options import Quoted
from netrunner.support.errors import ConfigError, Location

_HEADER = re.compile(r"\[([^\[\]]*)\]\s*(?:[#;].*)?")
_ITEM = re.compile(
    r"""(?: \s*+ (?P<quoted> "(?:[^"\\]|\\.)*+" | '[^']*+' ) \s*+
          | (?P<plain> (?: (?!\s[#;]) [^,] )*+ ) \s? )
        (?: (?P<comma> , ) | [#;] | $ )""",
    re.VERBOSE,
)
# `steps=10;20` is a list written wrongly, not 10 and a comment.
_COMMENT = re.compile(r"\s;|#|;(?![.\d])")
# Among names, a comment follows a space or a number, so that `train=take#2.txt` is a name.
_COMMENT_AFTER_NAME = re.compile(r"\s[#;]")
_NUMBER_THEN_COMMENT = re.compile(r"\s*[\d.]{1,40}[#;](?:[\sa-zA-Z]*$|\s)")
_PLAIN = re.compile(r"[\w.+/-]+(?:[ :][\w.+/-]+)*")


def parse_cfg(text: str, source: str) -> list[Section]:
    sections: list[Section] = []
    for number, written in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line, where = written.strip(), Location(source, number)
        if not line or line[0] in "#;":
            continue
        if header := _HEADER.fullmatch(line):
            sections.append(Section(header[1], where))
        elif line[0] == "[":
            raise ConfigError("can't read this section name", "write it like [lstm]", where)
        elif "=" not in line:
            raise ConfigError(
                f"'{brief(line)}' is neither a [section] nor a setting",
                "write key=value, or start a comment with #; YAML needs a name ending in .yaml",
                where,
            )
        elif not sections:
            raise ConfigError("this setting is in no section", "put [net] above it", where)
        else:
            key, value = line.split("=", 1)
            section = sections[-1]
            section.add(key, parse_value(value, names=section.name == "data"), where, written)
    return sections


def parse_value(text: str, names: bool) -> str | list[str]:
    """The value without its comment and quotes. With `names`, it may be any text."""
    items, at = [], 0
    while item := _ITEM.match(text, at):
        items.append(item)
        if not item["comma"]:
            if any(each["quoted"] for each in items):
                values = [_unquoted(each) for each in items]
                if len(values) > 1:
                    return values
                return Quoted(values[0]) if names else values[0]
            break
        at = item.end()
    free_text = names and not _NUMBER_THEN_COMMENT.match(text)
    return (_COMMENT_AFTER_NAME if free_text else _COMMENT).split(text, 1)[0].strip()


def _unquoted(item: re.Match[str]) -> str:
    """A backslash escapes only itself and a double quote, so that Windows paths need no care."""
    quoted = item["quoted"]
    if not quoted:
        return item["plain"].strip()
    return re.sub(r'\\([\\"])', r"\1", quoted[1:-1]) if quoted[0] == '"' else quoted[1:-1]


def format_value(value: object) -> str:
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, list | tuple):
        return ",".join(map(format_value, value))
    if _PLAIN.fullmatch(str(value)):
        return str(value)
    return '"' + re.sub(r'([\\"])', r"\\\1", str(value)) + '"'


def format_cfg(sections: Iterable[tuple[str, Mapping[str, object]]]) -> str:
    return "\n".join(
        f"[{name}]\n" + "".join(_line(key, value) for key, value in entries.items())
        for name, entries in sections
    )


def _line(key: str, value: object) -> str:
    text = format_value(value)
    return f"{key}={text}\n" if text else ""  # an empty list is every list's default
