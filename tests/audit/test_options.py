"""Options as people type them."""

import pytest

from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import load_options, parse_options

WANTED = {"checks": ["noise"], "thresholds": {"gale": {"speed_ms": 20}}}
TEXTS = {
    "json": '{"checks": ["noise"],\n "thresholds": {"gale": {"speed_ms": 20}}}\n',
    "toml": 'checks = ["noise"]\n[thresholds.gale]\nspeed_ms = 2e1\n',
    "yaml": "checks: noise\nthresholds:\n  gale: {speed_ms: 2e1}\n",
}


@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("named", [True, False])
def test_every_language_and_encoding_gives_the_same(tmp_path, language, encoding, named):
    path = tmp_path / f"options.{language if named else 'txt'}"
    path.write_bytes(TEXTS[language].replace("\n", "\r\n").encode(encoding))
    assert load_options(path) == parse_options(WANTED)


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
