"""The processes that run audits and schedules."""
