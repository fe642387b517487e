"""Optional packages, which only some commands need."""

from importlib.util import find_spec

from netrunner.support.errors import NetrunnerError


def require_package(package: str, purpose: str) -> None:
    if not find_spec(package):
        cause = f"{purpose} needs the {package} package, which is not installed"
        raise NetrunnerError(cause, f"pip install {package}")
