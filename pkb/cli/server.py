"""Commands that run the server, or prepare for it."""

import json
import sys

import click

from pkb.cli import options
from pkb.cli.terminal import install_sigterm_handler
from pkb.errors import PkbError, Reason

app = click.Group()
host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 selects a free port.",
)


@app.command()
@host_option
@port_option
def serve(host: str, port: int) -> None:
    """Start every service, and stay in the foreground."""
    import os

    from pkb.supervisor.service_process import SERVICE_ENVIRONMENT

    os.environ.update(SERVICE_ENVIRONMENT)  # The forked services inherit this import of gRPC.
    from pkb.common.settings import load_settings
    from pkb.common.settings_check import warn_of_unknown_settings
    from pkb.supervisor.serve import serve

    warn_of_unknown_settings()
    settings = load_settings()
    if settings.peers:  # Other commands would look for the services there.
        raise PkbError(
            Reason.INVALID,
            "peers_setting_unexpected",
            t"PERSONAL_KB_PEERS is for `pkb service`. Unset it.",
        )
    serve(settings, host, port)


@app.command()
@click.argument("program", help="The Qdrant server's binary.")
@host_option
@port_option
def serve_with_qdrant(program: str, host: str, port: int) -> None:
    """As `serve`, with a private Qdrant server that starts first and stops last."""
    import os

    from pkb.common.settings import load_settings
    from pkb.operations.qdrant_process import run_qdrant

    install_sigterm_handler()
    with run_qdrant(load_settings(), program) as variables:
        os.environ.update(variables)
        click.get_current_context().invoke(serve, host=host, port=port)


@app.command()
@click.argument("name", help="Such as index or gateway.")
@click.option(
    "--listen", default="", metavar="HOST:PORT", help="By default, its address in the peers."
)
def service(name: str, listen: str) -> None:
    """Run one service alone. PERSONAL_KB_PEERS says where the others are."""
    import os

    from pkb.supervisor.service_process import SERVICE_ENVIRONMENT

    os.environ.update(SERVICE_ENVIRONMENT)  # gRPC reads it when it is imported.
    from pkb.common.settings import load_settings
    from pkb.common.settings_check import warn_of_unknown_settings
    from pkb.supervisor.standalone import run_standalone

    warn_of_unknown_settings()
    os._exit(run_standalone(name, listen, load_settings()))


@app.command()
@options.as_json
def status(as_json: bool) -> None:
    """Show this root's server and its services. Exits 1 if it is not ready."""
    from pkb.common.settings import load_settings
    from pkb.supervisor.status import get_status

    settings = load_settings()
    report = get_status(settings)
    if as_json:
        print(json.dumps(report))
    elif report["services"]:
        print(f"{report['url'] or 'The server'} is {'ready' if report['ready'] else 'not ready'}")
        for name, details in report["services"].items():
            address, pid = details["address"], details["pid"] or "-"
            print(f"  {name:<12} {address:<22} pid {pid:<8} {details['health']}")
    else:
        print(f"No server runs on {settings.root}. Start one with `pkb serve`.")
    sys.exit(0 if report["ready"] else 1)


@app.command()
def fetch() -> None:
    """Download and compile all that a node without internet needs."""
    import os

    from pkb.common.settings import load_settings
    from pkb.common.subprocesses import start_subprocess
    from pkb.supervisor.service_process import SERVICE_ENVIRONMENT

    load_settings()
    sys.exit(start_subprocess("pkb_index.fetch", env=os.environ | SERVICE_ENVIRONMENT).wait())


@app.command("clean")
def clean_temp_root() -> None:
    """Remove the temporary files and live index that a killed server left on this host."""
    from pkb.common.settings import load_settings
    from pkb.supervisor.temp_files import remove_temp_files

    settings = load_settings()
    if not settings.root.is_dir():  # Taking the lock would create it.
        raise PkbError(
            Reason.INVALID,
            "root_not_directory",
            t"PERSONAL_KB_ROOT, {settings.root}, is not a directory.",
        )
    remove_temp_files(settings)
    print(f"{settings.temp_root} has no files of {settings.root}.")


@app.command()
def migrate() -> None:
    """Migrate the database to this program's schema version. Stop the server first."""
    from pkb.common.database import schema
    from pkb.common.settings import load_settings
    from pkb.operations import store
    from pkb.supervisor.lockfile import lock_root

    settings = load_settings()
    store.warn_if_new(settings)
    with lock_root(settings.root), store.open_database(settings) as database:
        schema.migrate(database)
    print(f"The database is at version {schema.HEAD}.")
