"""GRIB, with ecCodes' own keys and values as the oracle."""

from datetime import datetime

import eccodes
import numpy as np
import pytest

from tests.support.grib_files import message, numbered, upper_air, write
from tests.support.samples import ALOFT, LEADS, Sample, box, lambert
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.formats.grib_decoding import read_values
from wxaudit.physics.formats.grib_index import index_grib
from wxaudit.physics.formats.storage import Location


def test_labels_and_values_of_real_files_agree_with_eccodes(data):
    paths = sorted(data.glob("real/*.grib*"))
    assert len(paths) > 10
    eccodes.codes_grib_multi_support_on()
    try:
        for path in paths:
            location = Location(str(path), path.name)
            with open(path, "rb") as file:
                for number, field in enumerate(index_grib(location).fields):
                    handle = eccodes.codes_grib_new_from_file(file)
                    if number % 11 == 0:
                        compare(location, field, handle)
                    eccodes.codes_release(handle)
                assert eccodes.codes_grib_new_from_file(file) is None
    finally:
        eccodes.codes_grib_multi_support_off()


def compare(location, field, handle):
    def get(key):
        return eccodes.codes_get(handle, key)

    valid = datetime.strptime(f"{get('validityDate')}{get('validityTime'):04}", "%Y%m%d%H%M")
    assert field.valid == valid
    if get("typeOfLevel") == "isobaricInhPa":
        assert (field.surface, field.level) == (100, 100 * get("level"))
    assert field.member is None or field.member == get("number")
    eccodes.codes_set(handle, "missingValue", 1e30)
    values = eccodes.codes_get_values(handle)
    values[values == 1e30] = np.nan
    slack = 1e-6 * np.nanmax(np.abs(values))
    np.testing.assert_allclose(read_values(location, field.spans, values.size), values, atol=slack)


@pytest.mark.parametrize(
    ("edition", "packing"),
    [
        (1, "grid_simple"),
        (1, "grid_second_order"),
        (2, "grid_ccsds"),
        (2, "grid_jpeg"),
        (2, "grid_ieee"),
        (2, "grid_complex"),
        (2, "grid_complex_spatial_differencing"),
    ],
)
def test_packings(read, tmp_path, edition, packing):
    messages = upper_air(box(), ["temperature"], [6], edition=edition, packingType=packing)
    box().check(read(write(tmp_path / "run", messages)), ["temperature"], 1e-3, leads=[6])


@pytest.mark.parametrize("edition", [1, 2])
def test_a_file_for_each_step_beside_its_index(read, tmp_path, edition):
    for lead in LEADS:
        messages = upper_air(box(), leads=[lead], edition=edition, bitsPerValue=16)
        write(tmp_path / f"{lead}h.grib", [b"TTAA00 KWBC\r\r\n", *messages, bytes(300)])
        (tmp_path / f"{lead}h.grib.5b7b6.idx").write_bytes(b"\x80\x04 not to be unpickled")
    forecast = read(*sorted(tmp_path.iterdir()))
    box().check(forecast, ALOFT)
    step = forecast.precision("temperature", forecast.moments[0], 500)
    assert 0.5 < np.ptp(box()["temperature"][0, 3]) / step / 2**16 <= 1


def test_a_bitmap_gives_nan(read, tmp_path):
    values = box()["t2m"][0]
    values[2, 3], values[0, 0] = np.nan, 9999
    forecast = read(write(tmp_path / "run", [message(box(), values, paramId=167)]))
    np.testing.assert_allclose(forecast.read("t2m", forecast.moments[0]), values.ravel(), atol=1e-2)


@pytest.mark.parametrize("rows", [1, -1])
def test_lambert_winds_are_turned_whichever_way_rows_run(read, tmp_path, rows):
    sample = Sample(
        Geometry("curvilinear", lambert().latitude[::rows], lambert().longitude[::rows])
    )
    keys = {"shapeOfTheEarth": 1, "scaleFactorOfRadiusOfSphericalEarth": 0, "level": 500}
    keys["scaledValueOfRadiusOfSphericalEarth"] = 6371230
    winds = zip((131, 132), sample.along_grid(), strict=True)
    messages = [message(sample, values[0, 3], paramId=number, **keys) for number, values in winds]
    forecast = read(write(tmp_path / "run", messages))
    np.testing.assert_allclose(forecast.geometry.latitude, sample.latitude, atol=1e-4)
    values = forecast.read("v", forecast.moments[0], 500)
    np.testing.assert_allclose(values, sample["v"][0, 3].ravel(), atol=1e-3)
    with pytest.raises(InputError, match="without the other component"):
        read(write(tmp_path / "half", messages[:1]))


def test_ncep_buckets_and_mean_fluxes(read, tmp_path):
    ones, messages = np.ones(box().geometry.shape), []
    for begin, end in ((0, 3), (0, 6), (6, 9), (6, 12)):
        window = {"centre": 7, "productDefinitionTemplateNumber": 8, "forecastTime": begin}
        window["lengthOfTimeRange"] = end - begin
        rain, heat = numbered(1, 8, 1), numbered(0, 11, 1)
        # Both rates are equal to the hour, so the mean over a window is its middle.
        total, mean = ones * (end**2 - begin**2) / 2, ones * (end + begin) / 2
        messages += [
            message(box(), box()["mslp"][0], centre=7, **numbered(3, 1, 101), step=end),
            message(box(), total, **window, **rain, typeOfStatisticalProcessing=1),
            message(box(), mean, **window, **heat, typeOfStatisticalProcessing=0),
        ]
    forecast = read(write(tmp_path / "gfs", messages))
    for moment in forecast.moments:
        middle = moment.lead_hours - 1.5
        assert forecast.accumulation_hours("precipitation", moment) == 3
        np.testing.assert_allclose(forecast.read("precipitation", moment), 3 * middle)
        np.testing.assert_allclose(forecast.read("surface_sensible_heat", moment), middle)


def test_a_control_with_no_number_joins_its_ensemble(read, tmp_path):
    messages = upper_air(box(), ["temperature"], [6])
    for member in (1, 2):
        keys = {"productDefinitionTemplateNumber": 1, "perturbationNumber": member}
        messages += upper_air(box(), ["temperature"], [6], **keys)
    assert [m.member for m in read(write(tmp_path / "run", messages)).moments] == [0, 1, 2]


def test_spherical_harmonics_are_refused_with_the_cure(read, tmp_path):
    handle = eccodes.codes_grib_new_from_samples("sh_pl_grib2")
    path = write(tmp_path / "spectral", [eccodes.codes_get_message(handle)])
    eccodes.codes_release(handle)
    with pytest.raises(InputError, match=r"spherical harmonics\. Retrieve it on a grid"):
        read(path)


def in_table(centre, table, number, kind, level, values):
    keys = {"deleteLocalDefinition": 1, "centre": centre, "table2Version": table}
    keys |= {"indicatorOfParameter": number, "indicatorOfTypeOfLevel": kind, "level": level}
    return message(box(), values, 1, **keys)


@pytest.mark.parametrize(
    ("centre", "table", "pascals", "source"),
    [
        (233, 253, 1, "ecCodes gives"),
        (34, 200, 1, "ecCodes gives"),
        (46, 254, 100, "ecCodes gives"),
        (88, 253, 1, "the WMO's table"),
        (7, 131, 1, "the WMO's table"),
    ],
)
def test_local_tables_of_grib_1(read, tmp_path, centre, table, pascals, source):
    aloft = {11: "temperature", 33: "u", 34: "v", 51: "specific_humidity"}
    fields = [(number, 100, 500, box()[name][0, 3]) for number, name in aloft.items()]
    fields += [(1, 103, 0, box()["mslp"][0] / pascals), (11, 105, 2, box()["t2m"][0])]
    forecast = read(write(tmp_path / "run", [in_table(centre, table, *each) for each in fields]))
    for name, (_, kind, level, _) in zip([*aloft.values(), "mslp", "t2m"], fields, strict=True):
        values = forecast.read(name, forecast.moments[0], *[level] * (kind == 100))
        expected = box()[name][0, 3] if kind == 100 else box()[name][0]
        np.testing.assert_allclose(values, expected.ravel(), rtol=1e-5, atol=1e-5)
    assert any(f"table {table}" in text and source in text for text in forecast.assumptions)


@pytest.mark.parametrize(
    ("centre", "table", "number"), [(7, 128, 130), (7, 129, 11), (98, 171, 135), (88, 250, 11)]
)
def test_a_local_number_is_not_taken_for_its_namesake(read, tmp_path, centre, table, number):
    unknown = in_table(centre, table, number, 100, 500, box()["temperature"][0, 3])
    with pytest.raises(InputError, match=f"GRIB parameter {table}.{number}"):
        read(write(tmp_path / "run", [unknown]))


@pytest.mark.parametrize("edition", [1, 2])
def test_wind_as_speed_and_direction(read, tmp_path, edition):
    u, v = box()["u"][0, 3], box()["v"][0, 3]
    polar = np.degrees(np.arctan2(-u, -v)) % 360, np.hypot(u, v)
    messages = [
        in_table(85, 1, 31 + number, kind, level, values)
        if edition == 1
        else message(box(), values, **numbered(2, number, surface, height))
        for number, values in enumerate(polar)
        for kind, level, surface, height in ((100, 500, 100, 50000), (105, 10, 103, 10))
    ]
    forecast = read(write(tmp_path / "run", messages))
    for name, level, expected in (("u", [500], u), ("v", [500], v), ("u10", [], u), ("v10", [], v)):
        values = forecast.read(name, forecast.moments[0], *level)
        np.testing.assert_allclose(values, expected.ravel(), atol=1e-3)


@pytest.mark.parametrize("edition", [1, 2])
def test_the_tail_of_an_overwritten_file_is_passed_over(read, tmp_path, edition):
    messages = upper_air(box(), ["temperature"], [6], edition=edition)
    tail = messages[0][-700:] + b"GRIB is only a word here" + messages[1][-300:]
    messages.append(tail)
    forecast = read(write(tmp_path / "run", messages))
    box().check(forecast, ["temperature"], leads=[6])
    assert "1,024 bytes that belong to no whole GRIB message" in " ".join(forecast.assumptions)


@pytest.mark.parametrize("edition", [1, 2])
@pytest.mark.parametrize("place", [1, -1])
@pytest.mark.parametrize(("at", "spoilt"), [(1, b"X"), (7, b"\x09"), (0, bytes(512))])
def test_a_message_with_a_spoilt_beginning_is_refused(read, tmp_path, edition, place, at, spoilt):
    messages = upper_air(box(), ["temperature"], [6], edition=edition)
    messages[place] = messages[place][:at] + spoilt + messages[place][at + len(spoilt) :]
    with pytest.raises(InputError, match="cut or corrupt"):
        read(write(tmp_path / "run", messages))


@pytest.mark.parametrize("edition", [1, 2])
@pytest.mark.parametrize("kept", [slice(64, None), slice(-100, None), slice(64, -64)])
def test_what_is_left_of_a_message_between_two_others_is_refused(read, tmp_path, edition, kept):
    messages = upper_air(box(), ["temperature"], [6], edition=edition)
    messages[2] = b"\xa5" * 64 + messages[2][kept]
    with pytest.raises(InputError, match="cut or corrupt"):
        read(write(tmp_path / "run", messages))
