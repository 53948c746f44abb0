"""The `stoa` command. A subcommand's module is imported only when it runs, so that start-up stays quick."""

from pkgutil import resolve_name
from typing import Any

import click

from marketplace.cli.refusals import explaining_refusals
from marketplace.cli.startup import hasten

_COMMANDS = {
    "serve": "running:serve",
    "web": "running:web",
    "worker": "running:worker",
    "gateway": "running:gateway",
    "migrate": "running:migrate",
    "demo": "demo:command",
    "create-admin": "accounts:create_admin",
    "list-admins": "accounts:list_admins",
    "remove-admin": "accounts:remove_admin",
    "add-member": "accounts:add_member",
    "set-roles": "accounts:set_roles",
    "reset-password": "accounts:reset_password",
    "reset-two-factor": "accounts:reset_two_factor",
    "import": "import_file:command",
    "ground": "ground:command",
    "inspect": "inspect:command",
    "try": "trial:command",
    "predict": "bought:predict",
    "rank": "bought:rank",
    "verify": "verify:command",
    "audit": "audit:command",
}


class _Stoa(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        hasten()
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"{__name__}.{_COMMANDS[cmd_name]}") if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        with explaining_refusals():
            return super().invoke(ctx)


@click.group(cls=_Stoa)
@click.version_option(package_name="stoa-market")
def stoa() -> None:
    """A data marketplace that sells only differentially private releases."""
