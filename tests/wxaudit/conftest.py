from tests.support.page_fixtures import service, warm_file  # noqa: F401
