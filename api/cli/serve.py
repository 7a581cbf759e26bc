import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from api.cli import files
from api.cli import serve_options as given
from api.cli.terminal import tell
from instances.errors import InputError


class LogFormat(StrEnum):
    auto = "auto"
    json = "json"
    text = "text"


class LogLevel(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


def _option(metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, **more)


def serve(
    host: Annotated[
        str, _option("ADDRESS", "Where to listen. Any but loopback needs --tokens or --no-auth.")
    ] = "127.0.0.1",
    port: Annotated[int, _option("N", "0 takes any free port.", min=0, max=65535)] = 8080,
    data: Annotated[Path | None, _option("DIR", "The store's folder. Default: $XDG_DATA_HOME/berth.")] = None,
    database: Annotated[
        str | None, _option("URL", "Keep everything in PostgreSQL. With a password, set BERTH_DATABASE instead.")
    ] = None,
    database_file: Annotated[Path | None, _option("FILE", "A file that holds that URL.")] = None,
    keep_days: Annotated[
        float, _option("DAYS", "How long epochs, fronts and runs are kept; 0 is for ever.", min=0)
    ] = 30,
    keep_size: Annotated[str, _option("SIZE", "The oldest go once the store is this large; 0 is no limit.")] = "10G",
    tokens: Annotated[
        Path | None, _option("FILE", "Lines of NAME read|write SECRET. Or set BERTH_TOKENS to the lines.")
    ] = None,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Listen beyond loopback with no tokens.")] = False,
    allow_host: Annotated[
        list[str] | None, _option("NAME", "A public name to answer to without tokens, such as a proxy's. Repeatable.")
    ] = None,
    tls_cert: Annotated[Path | None, _option("FILE", "Serve HTTPS with this certificate chain (PEM).")] = None,
    tls_key: Annotated[Path | None, _option("FILE", "Its key, unless the same file holds it.")] = None,
    tls_client_ca: Annotated[
        Path | None, _option("FILE", "Admit only clients with a certificate from this CA.")
    ] = None,
    workers: Annotated[
        int | None, _option("N", "Epochs solved at once. Default: 4 to 16, by the cores.", min=1, max=256)
    ] = None,
    queue: Annotated[
        int | None, _option("N", "Requests that may wait. Default: 4 a worker, and at least 16.", min=0)
    ] = None,
    queue_size: Annotated[str, _option("SIZE", "The most that the bodies in hand may add up to.")] = "512Mi",
    worker_memory: Annotated[str, _option("SIZE", "A worker that has grown past this is replaced.")] = "1Gi",
    max_body: Annotated[str, _option("SIZE", "The largest body, as sent.")] = "128Mi",
    max_unpacked: Annotated[str, _option("SIZE", "The largest body, unzipped.")] = "128Mi",
    max_time_limit: Annotated[float, _option("SECONDS", "The longest time_limit that a request may ask.")] = 3600,
    max_work_limit: Annotated[float, _option("UNITS", "The largest work_limit that a request may ask.")] = 3600,
    body_timeout: Annotated[float, _option("SECONDS", "How long a body may stall.")] = 30,
    learned: Annotated[
        str | None, _option("MODEL", "A model from `berth learn`, for the requests that say learned=true.")
    ] = None,
    log_format: Annotated[
        LogFormat, typer.Option(help="auto is text on a terminal, and otherwise JSON.")
    ] = LogFormat.auto,
    log_level: Annotated[LogLevel, typer.Option(help="debug adds probes and polls.")] = LogLevel.info,
) -> None:
    """Run the service and its pages.

    \b
    Example:
      berth serve --port 8080
      curl --data-binary @epoch.yaml 'localhost:8080/v1/solve?time_limit=2'
    """
    from api.http.app import create_app
    from api.http.server import Server, address_of, is_loopback, listen
    from api.http.settings import Settings
    from api.http.watching.logs import start_logging
    from instances.writing import to_json

    folder, url = given.store(data, database, database_file)
    settings = Settings(
        data=folder,
        database=url,
        keep_days=keep_days and given.positive("--keep-days", keep_days),
        keep_bytes=given.size("--keep-size", keep_size),
        tokens=tokens or os.environ.get("BERTH_TOKENS"),
        allowed_hosts=tuple(map(given.host_name, allow_host or ())),
        workers=workers,
        queue=queue,
        queue_bytes=given.size("--queue-size", queue_size),
        worker_memory_bytes=given.size("--worker-memory", worker_memory),
        max_body_bytes=given.body_size("--max-body", max_body),
        max_unpacked_bytes=given.body_size("--max-unpacked", max_unpacked),
        max_time_limit=given.positive("--max-time-limit", max_time_limit),
        max_work_limit=given.positive("--max-work-limit", max_work_limit),
        body_timeout=given.positive("--body-timeout", body_timeout),
        learned=None if learned is None else to_json(files.read_model(learned)),
    )
    if no_auth and settings.tokens is not None:
        raise InputError("--no-auth: cannot be given with tokens, from --tokens or BERTH_TOKENS")
    tls = given.tls(tls_cert, tls_key, tls_client_ca)
    server = Server(create_app(settings), tls)
    with listen(host, port, loopback_only=settings.tokens is None and not no_auth) as listener:
        given.prepare(folder)
        tell(f"Serving on {address_of(listener, 'https' if tls else 'http')}")
        start_logging(log_format, log_level)
        given.announce(settings, exposed=not is_loopback(listener), encrypted=tls is not None)
        server.serve_on(listener)
