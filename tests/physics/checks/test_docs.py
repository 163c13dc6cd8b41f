import re
from pathlib import Path

from wxaudit.physics.checks.contract import all_checks

PAGE = (Path(__file__).parents[3] / "docs" / "checks.md").read_text(encoding="utf-8")


def test_the_overview_lists_every_check_in_order():
    assert re.findall(r"^\| \[`(\w+)`\]\(#\1\)", PAGE, re.MULTILINE) == list(all_checks())


def test_each_check_has_a_section_with_its_metrics_and_units():
    documented = {}
    for name, section in re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL):
        table = section.partition("| Metric | Units | Meaning |")[2].partition("\n\n")[0]
        documented[name] = dict(re.findall(r"^\| `(\w+)` \| (.+?) \|", table, re.MULTILINE))
    assert documented == {
        name: {key: metric.units or "the variable's" for key, metric in check.metrics.items()}
        for name, check in all_checks().items()
    }
