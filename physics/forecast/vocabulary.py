"""Recognises a variable by standard name, GRIB identity, name, or long name and units."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace

from ..core.variables import CONDENSATE
from ..formats.labelled import LabelledDataset, Variable
from . import grib_parameters
from .level_numbers import HIGHEST_HEIGHT, NUMBERED, is_level
from .quantities import ALOFT, AT_HEIGHT, DIMENSIONS, Meaning
from .units import conversion, logarithm, normalised
from .vertical import HIGHEST_HPA


def table(*rows: tuple[Meaning, str]) -> dict[str, Meaning]:
    """Meanings by lower-case name, from rows of a meaning and its names with spaces between."""
    return {name.lower(): meaning for meaning, names in rows for name in names.split()}


HEIGHT = Meaning("geopotential", "m", rank=1)
RAIN_IN_METRES = Meaning("precipitation", "m")
RAIN_RATE = Meaning("precipitation", "kg/m2/s", rank=5)
EVAPORATION = Meaning("evaporation", "m", sign=0)  # ERA5 counts it downward under any name
STANDARD_NAMES = table(
    (Meaning("geopotential"), "geopotential"),
    (HEIGHT, "geopotential_height"),
    (Meaning("temperature"), "air_temperature"),
    (Meaning("potential_temperature"), "air_potential_temperature"),
    (Meaning("dew_point"), "dew_point_temperature"),
    (Meaning("u", frame="earth"), "eastward_wind"),
    (Meaning("v", frame="earth"), "northward_wind"),
    (Meaning("u", likely_frame="grid", rank=1), "x_wind grid_eastward_wind"),
    (Meaning("v", likely_frame="grid", rank=1), "y_wind grid_northward_wind"),
    (Meaning("wind_speed"), "wind_speed"),
    (Meaning("wind_from_direction"), "wind_from_direction"),
    (Meaning("wind_from_direction", rank=1, offset=180), "wind_to_direction"),
    (Meaning("omega"), "lagrangian_tendency_of_air_pressure"),
    (Meaning("omega"), "vertical_air_velocity_expressed_as_tendency_of_pressure"),
    (Meaning("w"), "upward_air_velocity"),
    (Meaning("specific_humidity"), "specific_humidity"),
    (Meaning("mixing_ratio"), "humidity_mixing_ratio"),
    (Meaning("cloud_water"), "mass_fraction_of_cloud_liquid_water_in_air"),
    (Meaning("cloud_water", rank=1), "cloud_liquid_water_mixing_ratio"),
    (Meaning("cloud_water", rank=1), "mass_fraction_of_cloud_condensed_water_in_air"),
    (Meaning("cloud_ice"), "mass_fraction_of_cloud_ice_in_air"),
    (Meaning("cloud_ice", rank=1), "cloud_ice_mixing_ratio"),
    (Meaning("relative_humidity", "%"), "relative_humidity"),
    (Meaning("pressure"), "air_pressure"),
    (Meaning("mslp"), "air_pressure_at_mean_sea_level air_pressure_at_sea_level"),
    (Meaning("surface_pressure"), "surface_air_pressure"),
    (Meaning("orography"), "surface_altitude"),
    (Meaning("orography", "m2/s2", rank=-1), "surface_geopotential"),
    (Meaning("land_fraction"), "land_area_fraction land_binary_mask"),
    (Meaning("precipitation"), "precipitation_amount"),
    (RAIN_IN_METRES, "lwe_thickness_of_precipitation_amount"),
    (RAIN_RATE, "precipitation_flux lwe_precipitation_rate"),
    (Meaning("evaporation"), "water_evaporation_amount water_evapotranspiration_amount"),
    (Meaning("evaporation", "kg/m2/s"), "water_evaporation_flux water_evapotranspiration_flux"),
    (EVAPORATION, "lwe_thickness_of_water_evaporation_amount"),
    (Meaning("top_net_radiation"), "toa_net_downward_radiative_flux"),
    (Meaning("top_solar_down"), "toa_incoming_shortwave_flux"),
    (Meaning("top_solar_up"), "toa_outgoing_shortwave_flux"),
    (Meaning("top_thermal_up"), "toa_outgoing_longwave_flux"),
    (Meaning("top_net_solar"), "toa_net_downward_shortwave_flux"),
    (Meaning("surface_net_radiation"), "surface_net_downward_radiative_flux"),
    (Meaning("surface_net_solar"), "surface_net_downward_shortwave_flux"),
    (Meaning("surface_net_thermal"), "surface_net_downward_longwave_flux"),
    (Meaning("surface_solar_down"), "surface_downwelling_shortwave_flux_in_air"),
    (Meaning("surface_solar_up"), "surface_upwelling_shortwave_flux_in_air"),
    (Meaning("surface_thermal_down"), "surface_downwelling_longwave_flux_in_air"),
    (Meaning("surface_thermal_up"), "surface_upwelling_longwave_flux_in_air"),
    (Meaning("surface_sensible_heat"), "surface_upward_sensible_heat_flux"),
    (Meaning("surface_latent_heat"), "surface_upward_latent_heat_flux"),
)
# ECMWF counts every flux downward, whatever standard name its converters attach.
ECMWF_FLUXES = table(
    (Meaning("evaporation", "m", sign=-1), "e"),
    (Meaning("evaporation", "kg/m2/s", sign=-1, rank=5), "mer avg_ie mean_evaporation_rate"),
    (Meaning("evaporation", "kg/m2/s", sign=-1, rank=6), "ie instantaneous_moisture_flux"),
    (Meaning("top_net_solar", "J/m2"), "tsr top_net_solar_radiation"),
    (Meaning("top_net_thermal", "J/m2"), "ttr top_net_thermal_radiation"),
    (Meaning("surface_net_solar", "J/m2"), "ssr surface_net_solar_radiation"),
    (Meaning("surface_net_thermal", "J/m2"), "str surface_net_thermal_radiation"),
    (Meaning("surface_sensible_heat", "J/m2", sign=-1), "sshf surface_sensible_heat_flux"),
    (Meaning("surface_latent_heat", "J/m2", sign=-1), "slhf surface_latent_heat_flux"),
)
NAMES = (
    {quantity: Meaning(quantity) for quantity in DIMENSIONS}
    | STANDARD_NAMES
    | ECMWF_FLUXES
    | table(
        (Meaning("geopotential"), "z phi fi geopot"),
        (HEIGHT, "gh zg hgt ght gph"),
        (Meaning("temperature"), "t ta tmp temp air tk"),
        (Meaning("potential_temperature"), "theta pt pot"),
        (Meaning("dew_point"), "dpt td dewpoint dewpoint_temperature"),
        (Meaning("u"), "u ua ugrd uwnd u_wind u_component_of_wind u-component_of_wind"),
        (Meaning("v"), "v va vgrd vwnd v_wind v_component_of_wind v-component_of_wind"),
        (Meaning("u", frame="earth"), "zonal_wind"),
        (Meaning("v", frame="earth"), "meridional_wind"),
        (Meaning("wind_speed"), "ws wspd wspeed windspeed wind ff"),
        (Meaning("wind_from_direction"), "wdir wd winddir wind_dir wind_direction dd"),
        (Meaning("omega"), "w wap vvel vertical_velocity vertical_velocity_pressure"),
        (Meaning("w"), "wz wa dzdt vertical_velocity_geometric"),
        (Meaning("specific_humidity"), "q hus spfh shum qv sphum"),
        (Meaning("cloud_water"), "clwc clw qc ql specific_cloud_liquid_water_content"),
        (Meaning("cloud_water", rank=1), "clwmr clmr cloud_mixing_ratio"),
        (Meaning("cloud_ice"), "ciwc cli qi specific_cloud_ice_water_content"),
        (Meaning("cloud_ice", rank=1), "icmr ice_water_mixing_ratio"),
        (EVAPORATION, "evaporation"),
        (Meaning("evaporation", sign=0, rank=1), "evap evp"),
        (Meaning("evaporation", "kg/m2/s"), "evspsbl"),
        (
            Meaning("precipitation", "m", accumulation="start"),
            "precipitation_cumulative_mean",
        ),
        (Meaning("relative_humidity", "%"), "r rh hur rhum relhum"),
        (Meaning("pressure"), "p pres pfull"),
        (Meaning("mslp"), "msl psl slp pmsl prmsl mean_sea_level_pressure sea_level_pressure"),
        (Meaning("mslp", rank=1), "mslet mslma pres_seasurface pres_0s"),
        (Meaning("surface_pressure"), "sp ps psfc aps pres_0g"),
        (Meaning("log_surface_pressure"), "lnsp"),
        (Meaning("t2m"), "2t t2 tas 2m_temperature"),
        (Meaning("d2m"), "2d d2 td2 tdps 2m_dewpoint_temperature"),
        (Meaning("u10"), "10u uas 10m_u_component_of_wind"),
        (Meaning("v10"), "10v vas 10m_v_component_of_wind"),
        (Meaning("wind_speed_10m"), "10si si10 10ws 10ff sfcwind 10m_wind_speed"),
        (Meaning("wind_from_direction_10m"), "10wdir 10dd 10m_wind_direction"),
        (Meaning("orography"), "orog altitude hsurf terrain topography elevation"),
        (Meaning("orography", "m2/s2"), "geopotential_at_surface phis zs"),
        (Meaning("land_fraction"), "lsm land landmask land_mask land_sea_mask fr_land"),
        (Meaning("land_fraction", "%"), "sftlf"),
        (RAIN_IN_METRES, "tp total_precipitation"),
        (Meaning("precipitation"), "apcp precip"),
        (Meaning("precipitation", accumulation="start", rank=1), "precipitation_amount_acc"),
        (RAIN_RATE, "pr prate"),
    )
)
# Each must match the whole long name, less any "at ..." or "on ..." that ends it.
LONG_NAMES = {
    r"geopotential": Meaning("geopotential"),
    r"geopotential height": HEIGHT,
    r"(air )?temperature": Meaning("temperature"),
    r"(air )?potential temperature": Meaning("potential_temperature"),
    r"dew ?point( temperature)?": Meaning("dew_point"),
    r"(eastward|zonal) wind( component| speed)?": Meaning("u", frame="earth"),
    r"(northward|meridional) wind( component| speed)?": Meaning("v", frame="earth"),
    r"[ux] (component of wind|wind( component)?|velocity)": Meaning("u"),
    r"[vy] (component of wind|wind( component)?|velocity)": Meaning("v"),
    r"(horizontal )?wind speed": Meaning("wind_speed"),
    r"wind (from )?direction": Meaning("wind_from_direction"),
    r"omega|(vertical )?pressure (vertical )?velocity|vertical velocity": Meaning("omega"),
    r"specific humidity": Meaning("specific_humidity"),
    r"(water vapou?r|humidity) mixing ratio": Meaning("mixing_ratio"),
    r"relative humidity": Meaning("relative_humidity"),
    r"(mean )?sea level pressure|pressure reduced to msl": Meaning("mslp"),
    r"surface (air )?pressure": Meaning("surface_pressure"),
    r"orography|(terrain|surface) (height|altitude|elevation)": Meaning("orography"),
    r"land (sea )?mask|land fraction": Meaning("land_fraction"),
    r"(total )?precipitation( amount| rate)?": Meaning("precipitation"),
}
_BARE_H = {"h": HEIGHT}  # a height only with a level after it
_HEIGHT = re.compile(r"(.+?)_?(\d{1,3})_?m(?:aboveground)?")
_PLACE = re.compile(r"(.+?)_(pl|ml|pres|isobaric|hybrid|height_above_ground|msl|meansealevel)")
_GROUND = re.compile(r"(.+?)_?(surface|sfc)")
_PERIOD = re.compile(r"(tp|total_precipitation)_?(\d{1,3})(?:hr?)?")
_EXTREME = re.compile(r"time\w*: *(max|min|standard_dev|variance)")


_NOT_PLAIN = re.compile(r"(^|_)(max|min|gust|spread|std|stdev|anom|anomaly|error|diff)(_|$)")


def stem(name: str) -> str:
    """A name without the level that it carries: `z_500` gives `z`."""
    match = NUMBERED.fullmatch(name.lower())
    return name[: match.end(1)] if match else name


def recognise(
    variable: Variable, dataset: LabelledDataset, own_names: Mapping[str, Meaning]
) -> Meaning | None:
    """What a variable holds; None if unknown. The producer's `own_names` win over every label."""
    found, label = _identified(variable, dataset, own_names), variable.text("units")
    if found is None:
        return None
    if found.quantity == "surface_pressure" and logarithm(label):
        return replace(found, quantity="log_surface_pressure", units="")
    if (
        found.quantity in CONDENSATE
        and normalised(label)
        and not conversion("mass_fraction", label)
    ):
        return None  # a column's or a volume's content
    return found


def _identified(
    variable: Variable, dataset: LabelledDataset, own_names: Mapping[str, Meaning]
) -> Meaning | None:
    if _EXTREME.search(variable.text("cell_methods")):
        return None
    if variable.text("GRIB_stepType") in ("max", "min"):
        return None
    if own := by_name(variable, dataset, own_names):
        return own
    named = _as_level(variable, dataset) or by_name(variable, dataset, NAMES)
    standard_name = variable.text("standard_name").lower()
    standard = NAMES.get(standard_name) or grib_parameters.from_attributes(variable)
    if named and variable.name.lower() in ECMWF_FLUXES:
        return named
    if standard and named:
        return _reconciled(standard, named)
    if standard:
        if _NOT_PLAIN.search(variable.name.lower()):
            return None
        return replace(standard, rank=standard.rank + 2, height_m=_height_in_words(variable))
    if named and "_" in standard_name and named.quantity in ALOFT:
        return None  # its standard name says that it is something else
    return named or _by_long_name(variable)


def _reconciled(standard: Meaning, named: Meaning) -> Meaning:
    """The standard name's quantity, with the level or period that the variable's name adds."""
    if named.quantity == standard.quantity:
        units = standard.units or named.units
        return replace(_with_frame(named, standard), units=units, sign=named.sign or standard.sign)
    is_logarithm = named.quantity == "log_surface_pressure"
    if (standard.quantity in ALOFT or is_logarithm) and named.quantity not in ALOFT:
        return _with_frame(named, standard)
    return replace(standard, level_hpa=named.level_hpa, height_m=named.height_m)


def _with_frame(meaning: Meaning, source: Meaning) -> Meaning:
    return replace(
        meaning, frame=source.frame, likely_frame=source.likely_frame, offset=source.offset
    )


def by_name(
    variable: Variable, dataset: LabelledDataset, names: Mapping[str, Meaning]
) -> Meaning | None:
    """The meaning of a name in `names`, alone or with a level, height or period after it."""
    name = variable.name.lower()[:200]
    if name in names:
        return names[name]
    if (match := _PERIOD.fullmatch(name)) and match[1] in names and int(match[2]):
        return replace(names[match[1]], accumulation=float(match[2]), rank=int(match[2]) - 1000)
    if (match := _PLACE.fullmatch(name)) and match[1] in names:
        return names[match[1]]
    if (match := _GROUND.fullmatch(name)) and match[1] in names:
        return replace(names[match[1]], height_m=0)
    if (match := _HEIGHT.fullmatch(name)) and match[1] in names:
        return replace(names[match[1]], height_m=float(match[2]))
    return _numbered(variable, dataset, names)


def _numbered(
    variable: Variable, dataset: LabelledDataset, names: Mapping[str, Meaning]
) -> Meaning | None:
    """The meaning of a name that ends in a level, such as `z500`, or a height, such as `wd10`."""
    match = NUMBERED.fullmatch(variable.name.lower()[:200])
    if not match or match[1] not in names or names[match[1]].quantity not in ALOFT:
        return None
    meaning, number = names[match[1]], float(match[3])
    if not 0 < number <= HIGHEST_HPA:
        return None
    if match[4] or re.search(rf"\b{number:g} ?(hpa|mb)", _description(variable)):
        return replace(meaning, level_hpa=number)
    if number <= HIGHEST_HEIGHT and _height_in_words(variable) is not None:
        return None
    if is_level(match, tuple(dataset.variables), ChainMap({match[1]: meaning}, NAMES, _BARE_H)):
        return replace(meaning, level_hpa=number)
    if (meaning.quantity, number) in AT_HEIGHT:
        note = f"'{variable.name}' is read as at {number:g} m, not {number:g} hPa."
        return replace(meaning, height_m=number, note=note, rank=meaning.rank + 1)
    return None


def _as_level(variable: Variable, dataset: LabelledDataset) -> Meaning | None:
    """A level's name that a table alone would misread or miss.

    `u10` and `t2` are near the ground in most files, but 10 and 2 hPa in Earth2Studio's. `h` is a
    height only with a pressure after it.
    """
    name = variable.name.lower()
    if name in NAMES and (found := _numbered(variable, dataset, NAMES)) and found.level_hpa:
        note = (
            f"'{variable.name}' is read as at {found.level_hpa:g} hPa, going by the names beside "
            f"it. The option names.{NAMES[name].quantity} = {variable.name} overrules this."
        )
        return replace(found, note=note)
    found = _numbered(variable, dataset, _BARE_H)
    return found if found and (found.level_hpa or 0) >= 10 else None


def _description(variable: Variable) -> str:
    text = variable.text("long_name") or variable.text("description")
    return re.sub(r"[\s_-]+", " ", text[:200].lower())


def _height_in_words(variable: Variable) -> float | None:
    match = re.search(r"\b(\d{1,3}) ?(m|metres?|meters?)\b", _description(variable))
    return float(match[1]) if match else None


def _by_long_name(variable: Variable) -> Meaning | None:
    text, label = _description(variable), variable.text("units")
    height = _height_in_words(variable)
    level = re.search(r"\b(\d{1,4}) ?(hpa|mb|mbar)\b", text)
    core = re.sub(r"^\d+ ?(m|metres?|meters?|hpa|mb) | (at|on|@) .*| ?\(.*", "", text)
    for pattern, meaning in LONG_NAMES.items():
        dimensions = [DIMENSIONS[meaning.quantity], *["speed"] * (meaning.quantity == "omega")]
        fits = normalised(label) and any(conversion(kind, label) for kind in dimensions)
        if fits and re.fullmatch(pattern, core):
            return replace(
                meaning,
                rank=10,
                height_m=height,
                level_hpa=float(level[1]) if level else None,
                note=f"'{stem(variable.name)}' was recognised by its long name and units.",
            )
    return None
