"""The science of wxaudit. It knows nothing of HTTP, SQL or Celery."""

from wxaudit import old_names

if __name__ in old_names.PACKAGES:
    old_names.serve(__name__)
