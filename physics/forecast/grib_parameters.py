"""GRIB parameter numbers, from the WMO tables and ECMWF's table 128."""

from dataclasses import replace

from ..formats.grib_index import ECMWF, NCEP
from ..formats.labelled import Variable, numbers
from .quantities import Meaning

Entry = tuple[str, Meaning]
"""A short name and its meaning, in the units that the table prescribes."""

_ENTRIES = {
    "z": Meaning("geopotential", "m2/s2"),
    "gh": Meaning("geopotential", "m", rank=1),
    "h": Meaning("geometric_height", "m"),
    "t": Meaning("temperature", "K"),
    "pt": Meaning("potential_temperature", "K"),
    "dpt": Meaning("dew_point", "K"),
    "u": Meaning("u", "m/s"),
    "v": Meaning("v", "m/s"),
    "ws": Meaning("wind_speed", "m/s"),
    "wdir": Meaning("wind_from_direction", "degrees"),
    "w": Meaning("omega", "Pa/s"),
    "wz": Meaning("w", "m/s"),
    "q": Meaning("specific_humidity", "kg/kg"),
    "mixr": Meaning("mixing_ratio", "kg/kg"),
    "clwc": Meaning("cloud_water", "kg/kg"),
    "clwmr": Meaning("cloud_water", "kg/kg", rank=1),
    "ciwc": Meaning("cloud_ice", "kg/kg"),
    "icmr": Meaning("cloud_ice", "kg/kg", rank=1),
    "r": Meaning("relative_humidity", "%", over_ice=True),
    "pres": Meaning("pressure", "Pa"),
    "msl": Meaning("mslp", "Pa"),
    "prmsl": Meaning("mslp", "Pa"),
    "mslet": Meaning("mslp", "Pa", rank=1),
    "mslma": Meaning("mslp", "Pa", rank=2),
    "sp": Meaning("surface_pressure", "Pa"),
    "lnsp": Meaning("log_surface_pressure", "1"),
    "2t": Meaning("t2m", "K"),
    "2d": Meaning("d2m", "K"),
    "10u": Meaning("u10", "m/s"),
    "10v": Meaning("v10", "m/s"),
    "10si": Meaning("wind_speed_10m", "m/s"),
    "10wdir": Meaning("wind_from_direction_10m", "degrees"),
    "lsm": Meaning("land_fraction", "1"),
    "tp": Meaning("precipitation", "m", likely_accumulation="start"),
    "apcp": Meaning("precipitation", "kg/m2", likely_accumulation="start"),
    "tprate": Meaning("precipitation", "kg/m2/s", rank=1),
    "prate": Meaning("precipitation", "kg/m2/s", rank=5),
    "twatp": Meaning("precipitation", "kg/m2", rank=2),
    "e": Meaning("evaporation", "m", sign=-1),
    "ie": Meaning("evaporation", "kg/m2/s", sign=-1, rank=1),
    "evp": Meaning("evaporation", "kg/m2", sign=0, likely_accumulation="start"),
    "evarate": Meaning("evaporation", "kg/m2/s", sign=0, rank=1),
    "sshf": Meaning("surface_sensible_heat", "J/m2", sign=-1),
    "slhf": Meaning("surface_latent_heat", "J/m2", sign=-1),
    "ssr": Meaning("surface_net_solar", "J/m2"),
    "str": Meaning("surface_net_thermal", "J/m2"),
    "tsr": Meaning("top_net_solar", "J/m2"),
    "ttr": Meaning("top_net_thermal", "J/m2"),
    "shtfl": Meaning("surface_sensible_heat", "W/m2"),
    "lhtfl": Meaning("surface_latent_heat", "W/m2"),
    "nswrf": Meaning("surface_net_solar", "W/m2"),
    "nlwrf": Meaning("surface_net_thermal", "W/m2"),
    "dswrf": Meaning("surface_solar_down", "W/m2"),
    "uswrf": Meaning("surface_solar_up", "W/m2"),
    "dlwrf": Meaning("surface_thermal_down", "W/m2"),
    "ulwrf": Meaning("surface_thermal_up", "W/m2"),
}


def _numbered(text: str) -> dict[tuple[int, ...], str]:
    pairs = (item.split("=") for item in text.split())
    return {tuple(map(int, number.split("."))): name for number, name in pairs}


_WMO_1 = _numbered(
    "1=pres 2=prmsl 6=z 7=gh 8=h 11=t 13=pt 17=dpt 33=u 34=v 39=w 40=wz 51=q 52=r 53=mixr "
    "31=wdir 32=ws 57=evp 59=prate 61=apcp 81=lsm"
)
_ECMWF_128 = _numbered(
    "3=pt 54=pres 129=z 130=t 131=u 132=v 133=q 134=sp 135=w 146=sshf 147=slhf 151=msl 152=lnsp "
    "156=gh 157=r 165=10u 166=10v 167=2t 168=2d 172=lsm 176=ssr 177=str 178=tsr 179=ttr 182=e "
    "10=ws 207=10si 228=tp 246=clwc 247=ciwc"
)
_WMO_2 = _numbered(
    "0.0.0=t 0.0.2=pt 0.0.6=dpt 0.1.0=q 0.1.1=r 0.1.2=mixr 0.1.7=prate 0.1.8=apcp 0.1.49=twatp "
    "0.1.52=tprate 0.2.2=u 0.2.3=v 0.2.8=w 0.2.9=wz 0.3.0=pres 0.3.1=prmsl 0.3.4=z 0.3.5=gh "
    "0.3.6=h 0.3.25=lnsp 0.4.7=dswrf 0.4.8=uswrf 0.4.9=nswrf 0.5.3=dlwrf 0.5.4=ulwrf 0.5.5=nlwrf "
    "2.0.0=lsm 0.1.6=evp 0.1.79=evarate 0.1.22=clwmr 0.1.23=icmr 0.1.82=icmr 0.1.83=clwc "
    "0.1.84=ciwc 0.2.0=wdir 0.2.1=ws"
)
# The sign of a heat flux is each centre's own choice. So is a local number: 0.1.199 is evaporation
# at ECMWF, but at NCEP it is potential evaporation, which no budget may use.
_LOCAL_2 = {
    ECMWF: _numbered("0.1.193=tp 0.1.199=e 0.1.79=ie 0.0.10=slhf 0.0.11=sshf"),
    NCEP: _numbered(
        "0.3.192=mslet 0.3.198=mslma 0.0.10=lhtfl 0.0.11=shtfl 0.4.192=dswrf 0.4.193=uswrf "
        "0.5.192=dlwrf 0.5.193=ulwrf"
    ),
}
ECMWF_LOCAL_DISCIPLINE = 192
FIRST_LOCAL = 128  # of GRIB 1 tables, and of the numbers in the WMO's


def look_up(parameter: tuple[int, ...], centre: int) -> Entry | None:
    """A parameter's short name and meaning; None if it is unknown or of no use to an audit."""
    edition, *number = parameter
    if edition == 2 and number[0] != ECMWF_LOCAL_DISCIPLINE:
        name = _LOCAL_2.get(centre, {}).get(tuple(number)) or _WMO_2.get(tuple(number))
    elif number[-2] == 128 and centre != NCEP:
        name = _ECMWF_128.get((number[-1],))
    else:
        name = _WMO_1.get((number[-1],)) if edition == 1 and number[0] < FIRST_LOCAL else None
    return (name, _ENTRIES[name]) if name else None


def by_short_name(name: str) -> Meaning | None:
    """The meaning of a short name that ecCodes or the WMO tables use."""
    return _ENTRIES.get(name)


def from_attributes(variable: Variable) -> Meaning | None:
    """The meaning of the GRIB identity that cfgrib, CDO or THREDDS copied into attributes."""
    entry = None
    if identity := variable.number("GRIB_paramId"):
        entry = look_up((1, 128, int(identity)), ECMWF)
    elif variable.number("table") == 128:
        entry = look_up((1, 128, int(variable.number("code") or 0)), ECMWF)
    elif len(triple := numbers(variable.attrs.get("Grib2_Parameter"))) == 3:
        entry = look_up((2, *map(int, triple)), 0)
    if entry is None or (entry[1].quantity.startswith("surface_") and entry[1].units == "W/m2"):
        return None
    return replace(entry[1], likely_accumulation="step")
