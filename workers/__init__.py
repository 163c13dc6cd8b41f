"""The processes that run audits and schedules."""

from wxaudit import old_names

if __name__ in old_names.PACKAGES:
    old_names.serve(__name__)
