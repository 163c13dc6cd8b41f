"""Counts the sound seasons that get a finding, and those with their winds cut in gales."""

from benchmarks.data import data_path
from tests.support.seasons import (
    BALANCES,
    GALE_MS,
    SUMMER_GALE_MS,
    SUMMER_GALES,
    cut_in_gales,
    norway_week,
    pooled,
    storm_season,
)


def main() -> None:
    data = data_path(".")
    summer = BALANCES | SUMMER_GALES
    families = {
        "synthetic": [(storm_season(seed), BALANCES, GALE_MS) for seed in range(100, 130)],
        "ERA5": [(norway_week(data, shift), summer, SUMMER_GALE_MS) for shift in range(0, 28, 2)],
    }
    for name, seasons in families.items():
        alarms = found = 0
        for season, options, speed in seasons:
            pairs = list(season)
            alarms += bool(pooled(pairs, options).pooled_findings)
            cut = pooled(((cut_in_gales(a, speed=speed), b) for a, b in pairs), options)
            found += any("gale" in finding.headline for finding in cut.pooled_findings)
        print(f"{name}: of {len(seasons)} seasons, {alarms} false alarms and {found} cuts found")


if __name__ == "__main__":
    main()
