"""What `init` finds out about series before it drafts a network for them."""

import numpy as np

from netrunner.data.columns.roles import Roles
from netrunner.data.series.calendar import CYCLES
from netrunner.data.series.frequencies import ask_about_slow_series, decide_timeline
from netrunner.data.series.gaps import open_gaps
from netrunner.data.series.seasons import find_season
from netrunner.data.series.splitting import held_lengths
from netrunner.support.wording import counted, listed
from netrunner.tables.times.days import DAY


class SeriesFacts:
    """It also marks as known the features that run on past the targets."""

    def __init__(self, roles: Roles) -> None:
        self._roles, options, self.findings = roles, roles.options, list[str]()
        self.timeline, frequencies = timeline, _ = decide_timeline(roles)
        if frequencies and options.horizon and not (options.gaps or roles.classes):
            ask_about_slow_series(timeline, frequencies, roles.targets)
        if frequencies and options.gaps == "zero" and not roles.classes:
            open_gaps(timeline, frequencies, 0, roles.ids + roles.statics, roles.targets)
        self.frequency = next(iter(frequencies), None)
        self.dated = bool(roles.time) and timeline.times.form.dated
        self.ends = timeline.value_ends(roles.targets)
        self.lengths = self.ends - timeline.starts
        self.rows = int(np.median(self.lengths[self.lengths > 0])) if self.lengths.any() else 1
        self.fraction = options.valid_fraction
        if not roles.given("valid_fraction"):
            share = round(max(3 * options.horizon, 20) / self.rows, 2)
            self.fraction = float(np.clip(share, 0.1, 0.2))
        self.cuts = self.ends - held_lengths(self.lengths, self.fraction)
        self.windows = int(np.sum(self.cuts - timeline.starts))
        self.held = int(self.lengths.sum()) - self.windows
        if roles.time:
            rules = " or ".join(map(str, frequencies))
            spacing = f"one row {rules}" if frequencies else "unevenly spaced rows"
            self.findings.append(
                f"{len(self.ends):,} series of about {self.rows:,} rows: {spacing}"
            )
        if roles.features and not (roles.given("horizon") or roles.named["known"]):
            self.findings.append(
                "to predict each row's target from that row's inputs, add --horizon 0"
            )
        if options.horizon and not roles.given("known"):
            self._propose_known()
        self.natural_season = self.frequency.season if self.frequency else None
        self.season = options.season or self.natural_season or self._season_of_values()

    @property
    def trained_rows(self) -> int:
        """Of a usual series."""
        return int(self.rows * (1 - self.fraction))

    @property
    def within_a_day(self) -> bool:
        """Whether a day has several rows. Without dates, a season of 24 or a multiple tells."""
        if self.frequency and self.dated:
            return self.frequency.seconds < DAY
        return self.season is not None and self.season % 24 == 0

    def short_look_back(self) -> int:
        """It reaches a little past one season if the series allows that."""
        rows, season = self.trained_rows, self.season
        look_back = min(max(48, 4 * self._roles.options.horizon), max(rows // 6, min(rows // 3, 8)))
        if season and season <= min(rows / 3, 400):
            look_back = max(look_back, season + max(season // 4, 2))
        return max(look_back, 2)

    def cycles(self, turns: float = 2, longer_than: int = 3) -> list[str]:
        """Those that last more than so many rows, and that training sees come round this often."""
        if not (self.frequency and self.dated):
            return []
        seconds = self.frequency.seconds
        shortest, longest = max(longer_than, 3) * seconds, self.trained_rows * seconds / turns
        return [name for name, length in CYCLES.items() if shortest < length <= longest]

    def _season_of_values(self) -> int | None:
        roles, timeline = self._roles, self.timeline
        if roles.classes or not roles.options.horizon:
            return None
        season = find_season(timeline.frame.numbers(roles.targets[0]), timeline.starts, self.cuts)
        if season:
            self.findings.append(f"the values repeat every {season:,} rows, so that is the season")
        return season

    def _propose_known(self) -> None:
        """A column that is only a row or two ahead may just be reported sooner."""
        roles, horizon = self._roles, self._roles.options.horizon
        waiting = (self.lengths > 0) & (self.ends < self.timeline.ends)
        current = (self.lengths > 0) & ~self.timeline.ended_early(self.ends)
        short = []
        for name in roles.features if (waiting & current).any() else ():
            ahead = np.median((self.timeline.value_ends([name]) - self.ends)[current])
            if ahead >= horizon:
                roles.assign(
                    "known", name, f"it has values for {ahead:,.0f} rows after the target's last"
                )
            elif ahead > 0:
                short.append(name)
        if short:
            self.findings.append(
                f"{listed(short)} run past the target, but by less than {counted(horizon, 'row')}; "
                "if they are plans, complete them and add --known"
            )
        elif roles.features and not roles.named["known"] and roles.given("horizon"):
            self.findings.append("if an input is known ahead, as a planned price is, add --known")
