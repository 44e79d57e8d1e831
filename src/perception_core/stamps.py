"""A message's stamp as a number, whether the message is live or recorded."""

from typing import Any

NANOSECONDS = 10**9


def to_nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * NANOSECONDS + stamp.nanosec)


def to_seconds(stamp: Any) -> float:
    return to_nanoseconds(stamp) / NANOSECONDS
