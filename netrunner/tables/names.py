"""Column names: which spellings match, and what a name hints at."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from netrunner.tables.cells import tidy

UNNAMED_INDEX = "index"

_PANDAS_INDEX = "__index_level_0__"
_LINKS = {"of", "per", "by", "in"}
_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "unnamed", "rownum", "serial", "ref"}
_TIME_WORDS = {"date", "time", "datetime", "timestamp", "day", "week", "month", "year", "period"}
_TIME_WORDS |= {"step", "timestep", "t", "ds", "ts", "frame", "cycle", "seconds", "datum", "fecha"}
_TIME_WORDS |= {"yearweek", "yearmonth", "epoch", "unix", "quarter", "weekday"}
_GROUP_WORDS = {"store", "shop", "item", "product", "region", "station", "sensor", "device", "site"}
_GROUP_WORDS |= {"dept", "branch", "unit", "machine", "subject", "patient", "series", "sequence"}
_GROUP_WORDS |= {"recording", "session", "trial", "run", "episode", "customer", "user", "sku"}
_TOKEN_WORDS = {"word", "words", "token", "tokens", "form", "wordform"}
_NUMBER_WORDS = {"no", "nr", "nbr", "num", "number", "code", "name", "#"}


@lru_cache(1 << 15)
def name_key(name: str) -> str:
    """Column names match whatever their letter case and spaces."""
    name = UNNAMED_INDEX if name == _PANDAS_INDEX else tidy(name)
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def distinct_names(names: Iterable[str]) -> list[str]:
    """A blank name becomes column3, say, and a repeated one name_2."""
    seen: Counter[str] = Counter()
    distinct = []
    for number, cell in enumerate(names, 1):
        name = UNNAMED_INDEX if cell == _PANDAS_INDEX else tidy(cell) or f"column{number}"
        seen[name_key(name)] += 1
        distinct.append(name if (count := seen[name_key(name)]) == 1 else f"{name}_{count}")
    return distinct


def name_words(name: str) -> list[str]:
    """`StoreID` and `store_id` both give store and id."""
    return [word.lower() for word in re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|#", name)]


def head_word(name: str) -> str:
    """What a name says that its column holds: `shop_type` a type, `lines_of_code` lines."""
    words = name_words(name)
    end = next((at for at, word in enumerate(words) if at and word in _LINKS), len(words))
    counts = words[end - 1 : end + 1] in (["number", "of"], ["no", "of"], ["num", "of"])
    return "count" if counts else words[end - 1] if words else ""


def named_like_an_id(name: str) -> bool:
    words = name_words(name)
    return "id" in words or (len(words) == 1 and words[0] in _ID_WORDS)


def named_like_a_group(name: str) -> bool:
    """`store` and `store_nbr` are, but `sensor_2` and `sales_per_store` hold amounts."""
    words = [word for word in name_words(name) if word not in _NUMBER_WORDS]
    return len(words) == 1 and words[0] in _GROUP_WORDS and not any(map(str.isdigit, name))


def named_like_a_time(name: str) -> bool:
    return not _TIME_WORDS.isdisjoint(name_words(name))


def named_like_words(name: str) -> bool:
    """`Word` and `token_text` are, but `word_count` is not."""
    words = [word for word in name_words(name) if word != "text"]
    return len(words) == 1 and words[0] in _TOKEN_WORDS
