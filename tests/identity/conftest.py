from tests.support.postgres import database, postgres, postgres_url, store_settings

__all__ = ["database", "postgres", "postgres_url", "store_settings"]
