"""The science of wxaudit. It knows nothing of HTTP, SQL or Celery."""
