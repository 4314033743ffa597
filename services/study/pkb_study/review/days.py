"""Calendar days in a learner's time zone, and the condition for a term or card to be due."""

import datetime
import functools
import zoneinfo
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from pkb.errors import PkbError, Reason

ONE_DAY = datetime.timedelta(days=1)

_list_zone_names = functools.cache(zoneinfo.available_timezones)


@dataclass(frozen=True)
class Calendar:
    zone: zoneinfo.ZoneInfo
    now: float

    @classmethod
    def from_zone_name(cls, time_zone: str, now: float) -> Self:
        if time_zone not in _list_zone_names():
            raise PkbError(
                Reason.INVALID,
                "time_zone_unknown",
                t"Unknown time zone. Name one such as Asia/Shanghai.",
            )
        return cls(zoneinfo.ZoneInfo(time_zone), now)

    @property
    def today(self) -> datetime.date:
        return self.to_local_date(self.now)

    def to_local_date(self, timestamp: float) -> datetime.date:
        return datetime.datetime.fromtimestamp(timestamp, self.zone).date()

    def count_days_since(self, timestamp: float) -> int:
        """Return the number of local midnights between `timestamp` and now."""
        return max(0, (self.today - self.to_local_date(timestamp)).days)

    def add_days(self, day_count: int) -> datetime.datetime:
        """Return the same wall-clock time `day_count` days from now, in UTC."""
        local_time = datetime.datetime.fromtimestamp(self.now, self.zone) + day_count * ONE_DAY
        return local_time.astimezone(datetime.UTC)

    def build_due_condition(self, table: sa.Table) -> sa.ColumnElement[bool]:
        midnight = datetime.datetime.combine(self.today + ONE_DAY, datetime.time(), self.zone)
        is_due_today = table.c.due_at < midnight.timestamp()
        return is_due_today & (table.c.daily | (table.c.due_at <= self.now))
