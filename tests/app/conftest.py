from tests.support.page_fixtures import browser, line, page, service, tab, warm_file  # noqa: F401
from tests.support.service_fixtures import (  # noqa: F401
    database_url,
    forecast_file,
    open_service,
    postgres,
    store,
)
