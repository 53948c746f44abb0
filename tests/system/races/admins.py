"""Every admin is removed at once, on a database that the environment names. Prints how many are left."""

import sys
from functools import partial

import django
from django.conf import settings
from django.core.management import call_command
from django.db.models import QuerySet

from tests.system.races.driver import FORK, PATIENCE, RACERS, run


def race(is_guarded):
    from marketplace.accounts import services
    from tests.support.factories import PASSWORD

    for number in range(RACERS - services.current_admins(None).count()):
        services.create_admin(f"admin-{is_guarded}-{number}", PASSWORD)
    if not is_guarded:
        all_have_counted, close = FORK.Barrier(RACERS, timeout=PATIENCE), services.close_account
        QuerySet.select_for_update = lambda rows, **_: rows
        services.close_account = lambda user: (all_have_counted.wait(), close(user))
    run([partial(services.remove_admin, None, admin) for admin in services.current_admins(None)])
    return services.current_admins(None).count()


if __name__ == "__main__":
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    django.setup()
    call_command("migrate", verbosity=0)
    print(*(race(guard == "guarded") for guard in sys.argv[1:]))
