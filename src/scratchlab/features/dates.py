"""The parts of a date that recur, and so carry over to rows from a later time."""

import calendar

import pandas as pd

PERIODS = {
    "month": pd.Timedelta(days=365),
    "weekday": pd.Timedelta(days=6),
    "hour": pd.Timedelta(hours=23),
}
_NAMES = {
    "month": {month.value: month.name.title() for month in calendar.Month},
    "weekday": {day.value: day.name.title() for day in calendar.Day},
    "hour": {hour: f"{hour:02}:00" for hour in range(24)},
}


def select_date_parts(dates: pd.Series, orders_rows: bool) -> list[str]:
    """Return the parts that vary in `dates`.

    If the column `orders_rows` in time, a part also needs a full period of training dates: a later
    row would otherwise have a value, such as a month, that no training row has.
    """
    span = dates.max() - dates.min()
    return [
        part
        for part, period in PERIODS.items()
        if extract_date_part(dates, part).nunique() > 1 and not (orders_rows and span < period)
    ]


def extract_date_part(dates: pd.Series, part: str) -> pd.Series:
    """Return `part` of each date as a category name, such as "Monday"."""
    attribute = "day_of_week" if part == "weekday" else part
    return getattr(dates.dt, attribute).map(_NAMES[part]).astype("str")
