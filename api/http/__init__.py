"""The HTTP service: a thin, stateless way in to `optimizer`."""

from api.http.app import create_app

__all__ = ["create_app"]
