"""`init`: looks at a data file, and drafts a config that suits it."""

from netrunner.recipes import arrays, sequences, series, table, text
from netrunner.recipes.draft import Draft
from netrunner.recipes.judgement import survey
from netrunner.recipes.request import Request

__all__ = ["Draft", "Request", "draft_config"]


def draft_config(request: Request) -> Draft:
    if request.path.suffix.lower() == ".npz":
        return arrays.draft(request)
    if not request.is_a_table:
        return text.draft(request)
    found = survey(request)
    drafted = {"table": table, "series": series, "sequences": sequences}[found.kind].draft(found)
    drafted.findings[:0] = found.findings()
    return drafted
