"""Options as people type them."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wxaudit.app.bodies import BackfillBody, RunBody
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import load_options, parse_options
from wxaudit.physics.core.places import Fix
from wxaudit.physics.core.read_options import ReadOptions

WANTED = {"checks": ["noise"], "thresholds": {"gale": {"speed_ms": 20}}}
TEXTS = {
    "json": '{"checks": ["noise"],\n "thresholds": {"gale": {"speed_ms": 20}}}\n',
    "toml": 'checks = ["noise"]\n[thresholds.gale]\nspeed_ms = 2e1\n',
    "yaml": "checks: noise\nthresholds:\n  gale: {speed_ms: 2e1}\n",
}


@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_every_language_gives_the_same(tmp_path, language, encoding):
    path = tmp_path / f"options.{language}"
    path.write_bytes(TEXTS[language].replace("\n", "\r\n").encode(encoding))
    assert load_options(path) == parse_options(WANTED)
    path.write_bytes(TEXTS[language].encode("utf-16"))
    with pytest.raises(InputError, match="save them as UTF-8"):
        load_options(path)


def test_yaml_numbers_are_decimal(tmp_path):
    path = tmp_path / "options.yaml"
    path.write_text("input: {forecast: {max_lead_hours: 072, members: [010], start: 2024010106}}")
    given = load_options(path).input.forecast
    assert (given.max_lead_hours, given.members) == (72, [10])
    assert given.start == datetime(2024, 1, 1, 6)


@given(st.datetimes(datetime(1800, 1, 1), datetime(2199, 12, 31)), st.sampled_from([str, int]))
def test_every_entry_reads_a_time_alike(moment, kind):
    for form in ("%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"):
        typed, meant = kind(moment.strftime(form)), datetime.strptime(moment.strftime(form), form)
        assert ReadOptions(starts=[typed]).starts == [meant]
        assert Fix(lat=0, lon=0, time=typed).time == meant
        assert RunBody(time=typed).time == meant.replace(tzinfo=UTC)
        assert BackfillBody(start=typed, end=typed).start == meant.replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "typed",
    ["2024-01-01T07:00+01:00", "2024-01-01 06Z", "20240101T06Z", 1704088800, 1704088800000],
)
def test_other_ways_to_write_a_time(typed):
    assert ReadOptions(start=typed).start == datetime(2024, 1, 1, 6)


@pytest.mark.parametrize("typed", [2024013200, 202401010, 20241301, 2024, 6, "01/02/2024"])
def test_a_mistyped_time_is_refused(typed):
    with pytest.raises(InputError, match="is not a time"):
        parse_options({"input": {"forecast": {"start": typed}}})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"check": []}, "unknown key 'check'; did you mean 'checks'"),
        ({"checks": ["geostropic"]}, "did you mean 'geostrophic'"),
        ({"regimes": ["Heatwave"]}, "did you mean 'heat_wave'"),
        ({"thresholds": {"gale": {"speed": 3}}}, "thresholds.gale: .* did you mean 'speed_ms'"),
        ({"policy": {"limits": [{"check": "noise"}]}}, "needs max, min"),
        ({"policy": {"limits": [{"check": "geostrophic", "metric": "gian", "max": 1}]}}, "'gain'"),
        ({"policy": {"limits": [{"check": "noise", "max": True}]}}, "max: .*a number"),
        ({"min_latitude": "2,5"}, "min_latitude: .*not '2,5'"),
        ({"min_latitude": float("nan")}, "min_latitude"),
    ],
)
def test_a_mistake_is_named_with_its_cure(given, message):
    with pytest.raises(InputError, match=message):
        parse_options(given)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"checks": ["noise"], "checks": []}', "given twice"),
        ("a.yaml", "checks: noise\nchecks: spectra", "given twice"),
        ("a.txt", "checks: noise", "end the name in"),
        ("a.yaml", "input:\n  forecast:\n    step_hours: 6:00", "not '6:00'"),
        ("a.json", " \n", "is empty"),
        ("a.toml", "checks = [", "not valid TOML"),
        ("a.yaml", "- noise", "keys with values"),
        ("a.yaml", "checks: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_options(tmp_path / name)
