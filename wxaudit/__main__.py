"""Runs the command line as `python -m wxaudit`."""

import sys

from wxaudit.cli import main

if __name__ == "__main__":
    sys.exit(main())
