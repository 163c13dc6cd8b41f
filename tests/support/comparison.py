"""Two reports of one forecast, side by side."""

import math

NUMBERS = ("value", "mean", "p99", "coverage")


def largest_difference(one, other):
    """The largest relative difference between their numbers; infinite if all else is not equal."""
    largest = 0.0 if one["verdict"] == other["verdict"] and one["results"] else math.inf
    for row, twin in zip(one["results"], other["results"], strict=True):
        for key in row:
            if row[key] == twin[key]:
                continue
            if key not in NUMBERS or None in (row[key], twin[key]):
                return math.inf
            largest = max(largest, abs(row[key] - twin[key]) / max(abs(row[key]), abs(twin[key])))
    return largest
