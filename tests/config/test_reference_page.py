from netrunner.config.reading import MAX_CONFIG_BYTES
from netrunner.config.validation import MAX_ENSEMBLE_LAYERS, MAX_GROUPS, MAX_LAYERS
from netrunner.config.yaml_syntax import MAX_ALIASES, MAX_ENTRIES, MAX_NESTING
from netrunner.options import MAX_WIDTH
from scripts.config_reference import PAGE, current_page


def test_the_page_is_current():
    assert PAGE.read_text("utf-8") == current_page(), "run python scripts/config_reference.py"


def test_the_stated_limits_are_those_in_force():
    table = PAGE.read_text("utf-8").split("## Limits")[1].split("<!--")[0]
    stated = [row.split("|")[2].split()[0] for row in table.strip().splitlines()[2:]]
    limits = [MAX_CONFIG_BYTES >> 20, MAX_LAYERS, MAX_ENSEMBLE_LAYERS, MAX_WIDTH, MAX_GROUPS]
    limits += [MAX_NESTING, MAX_ALIASES, MAX_ENTRIES]
    assert stated == [f"{limit:,}" for limit in limits]
