"""cfg and YAML files become one typed, validated description that knows its line numbers."""

from netrunner.config.description import Config
from netrunner.config.reading import config_from_dict, parse_config, read_config

__all__ = ["Config", "config_from_dict", "parse_config", "read_config"]
