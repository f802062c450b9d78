"""`tracedig mcp`."""

from importlib.util import find_spec

import click

from tracedig.cli.options import limit_options, store_option
from tracedig.errors import MissingExtra
from tracedig.limits import Limits


@click.command()
@store_option
@limit_options
def mcp(store: str, limits: Limits) -> None:
    """Serve tracedig to a coding agent over MCP, on standard input and output.

    The agent starts this command itself, as in: claude mcp add tracedig -- tracedig mcp
    """
    if find_spec("mcp") is None:
        raise MissingExtra.for_feature("tracedig mcp", "mcp")
    from tracedig.mcp_server import build_server

    build_server(store, limits).run("stdio")
