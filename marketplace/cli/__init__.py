"""The `stoa` command. Each subcommand is a module, imported only when it runs, so that start-up stays quick."""

from importlib import import_module
from typing import Any

import click

from mechanisms.errors import InputError

_MODULES = {
    "serve": "serve",
    "web": "web",
    "worker": "worker",
    "gateway": "gateway",
    "migrate": "migrate",
    "demo": "demo",
    "create-admin": "create_admin",
    "list-admins": "list_admins",
    "remove-admin": "remove_admin",
    "add-member": "add_member",
    "set-roles": "set_roles",
    "reset-password": "reset_password",
    "reset-two-factor": "reset_two_factor",
    "import": "import_file",
    "inspect": "inspect",
    "try": "trial",
    "predict": "predict",
    "rank": "rank",
    "verify": "verify",
    "audit": "audit",
}


class _Stoa(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{_MODULES[cmd_name]}").command if cmd_name in _MODULES else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Stoa)
@click.version_option(package_name="stoa-market")
def stoa() -> None:
    """A data marketplace that sells only differentially private releases."""
