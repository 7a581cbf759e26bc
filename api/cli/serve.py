import os
from pathlib import Path
from typing import Annotated

import typer

from api.cli.terminal import tell


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. The service asks callers for no credentials.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8080,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="The store's folder.")] = None,
    database: Annotated[str | None, typer.Option(metavar="URL", envvar="BERTH_DATABASE", help="PostgreSQL.")] = None,
) -> None:
    """Solve, check and explain over HTTP.

    \b
    Example:
      berth serve --port 8080
      curl --data-binary @epoch.yaml 'localhost:8080/v1/solve?time_limit=2'
    """
    from api.http.server import address_of, listen, run
    from api.http.settings import Settings

    if data is None and database is None:
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "berth")
    settings = Settings(
        data=data,
        database=database,
    )
    with listen(host, port) as listener:
        tell(f"Serving on {address_of(listener)}")
        run(listener, settings)
