"""Writes results between the markers of a page of the manual."""

import re
from pathlib import Path

import wxaudit


def brief(report: wxaudit.Report) -> str:
    named = dict.fromkeys(f"`{f.kind}` ({', '.join(f.variables)})" for f in report.findings)
    return f"**{report.verdict}**" + f": {', '.join(named)}" * bool(named)


def table(titles: list[str], rows: list[str]) -> list[str]:
    return [f"| {' | '.join(titles)} |", "|---" * len(titles) + "|", *(f"| {r} |" for r in rows)]


def rewrite(path: Path, sections: dict[str, list[str]]) -> None:
    page = path.read_text()
    for name, lines in sections.items():
        block = "\n".join([f"<!-- {name} -->", *lines, "<!-- end -->"])
        page = re.sub(
            rf"<!-- {name} -->.*?<!-- end -->", lambda _, new=block: new, page, flags=re.S
        )
        print(block)
    path.write_text(page)
