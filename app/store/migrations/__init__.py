"""Alembic's migrations of the database, which run when the service starts."""
