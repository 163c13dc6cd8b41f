"""The HTTP service, its store and its dashboard."""

from wxaudit import old_names

if __name__ in old_names.PACKAGES:
    old_names.serve(__name__)
