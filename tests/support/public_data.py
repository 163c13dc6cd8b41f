"""Downloads the public files that the tests read, each by pinned revision and checksum."""

import argparse
import csv
import os
import sys
from pathlib import Path
from urllib.parse import quote

import pooch

SOURCES = Path(__file__).with_suffix(".csv")
HOST = "https://raw.githubusercontent.com"


def default_folder():
    return Path(os.environ.get("WXAUDIT_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))


def fetch(folder, sources=SOURCES, host=HOST):
    """Gives a line for each file that is not in `folder` afterwards. A sound copy is kept."""
    lacking = []
    for row in csv.DictReader(sources.read_text().splitlines()):
        target = folder / row["name"]
        if target.exists() and pooch.file_hash(target) == row["sha256"]:
            continue
        if not row["revision"]:
            lacking.append(f"{row['name']}: its place in {row['repository']} is not recorded")
            continue
        url = "/".join([host, row["repository"], row["revision"], quote(row["path"])])
        try:
            pooch.retrieve(url, row["sha256"], target.name, target.parent)
        except (OSError, ValueError) as error:
            lacking.append(f"{row['name']}: {error}")
    return lacking


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./run fetch-data", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=default_folder())
    sys.exit("\n".join(fetch(parser.parse_args().folder)) or None)
