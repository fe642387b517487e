"""The Python interface, whose names `netrunner` itself offers."""
