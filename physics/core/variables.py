"""The canonical variables and their SI units."""

UPPER_AIR = {
    "geopotential": "m2/s2",
    "temperature": "K",
    "u": "m/s",  # eastward
    "v": "m/s",  # northward
    "specific_humidity": "kg/kg",
    "omega": "Pa/s",
}
CONDENSATE = {"cloud_water": "kg/kg", "cloud_ice": "kg/kg"}
"""Variables on pressure levels that are patchy by nature, unlike those of `UPPER_AIR`."""
ON_LEVELS = UPPER_AIR | CONDENSATE
SINGLE_LEVEL = {
    "mslp": "Pa",
    "surface_pressure": "Pa",
    "t2m": "K",
    "d2m": "K",  # dew point
    "u10": "m/s",
    "v10": "m/s",
    "precipitation": "kg/m2",  # over Forecast.accumulation_hours, up to the valid time
    "evaporation": "kg/m2",  # upward, over Forecast.accumulation_hours
    "top_net_radiation": "W/m2",  # solar plus thermal, downward, mean since the previous step
    "surface_net_radiation": "W/m2",  # likewise
    "surface_sensible_heat": "W/m2",  # upward, mean since the previous step
    "surface_latent_heat": "W/m2",  # likewise
    "orography": "m",
    "land_fraction": "1",
}
UNITS = ON_LEVELS | SINGLE_LEVEL
STATIC = frozenset({"orography", "land_fraction"})

ALL, QUIET = "all", "quiet"
IMPLIED_REGIMES = {ALL: "Every point.", QUIET: "Every point that is in no other regime."}
