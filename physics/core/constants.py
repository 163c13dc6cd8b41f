"""Physical constants, in SI units."""

GRAVITY = 9.80665  # m/s2, standard gravity
DRY_AIR_GAS_CONSTANT = 287.05  # J/kg/K
DRY_AIR_HEAT_CAPACITY = 1004.675  # J/kg/K at constant pressure: 7/2 of the gas constant
LATENT_HEAT = 2.501e6  # J/kg, of vaporisation at 0 C
MOLAR_MASS_RATIO = 0.622  # of water to dry air
VIRTUAL_TEMPERATURE_FACTOR = 0.608  # Tv = T (1 + 0.608 q)
EARTH_ROTATION = 7.292115e-5  # rad/s
EARTH_RADIUS = 6371229.0  # m, as in ECMWF's and NCEP's GRIB2; a file's own radius wins
ZERO_CELSIUS = 273.15  # K
STANDARD_LAPSE_RATE = 0.0065  # K/m
STANDARD_PRESSURE = 101325.0  # Pa
STANDARD_TEMPERATURE = 288.15  # K
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread over 0 to 1 more evenly than any other number's
