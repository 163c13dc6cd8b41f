from tests.support.service_fixtures import (  # noqa: F401
    database_url,
    forecast_file,
    open_service,
    postgres,
    store,
)
