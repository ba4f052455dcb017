"""Every address of the site, called in every role."""

import logging
from collections import defaultdict

import pytest

from tests.competitions.cast import api_of
from tests.competitions.secrecy.calling import Caller
from tests.competitions.secrecy.routes import addresses, known_routes, parameter_values, site_patterns
from tests.competitions.secrecy.world import MARKUP, ROLES, make_world

CHANGING_VERBS = ("POST", "PUT", "PATCH", "DELETE")


@pytest.fixture
def world(db, settings, caplog):
    settings.SENDS_MAIL = True
    # Thousands of refusals would bury the outcome.
    caplog.set_level(logging.ERROR, "django.request")
    return make_world()


def calls_of(route, targets):
    for address in targets:
        yield "GET", address, None
        for verb, body in route.sends.items():
            yield verb, address, body
    if not route.sends:
        yield "POST", targets[0], None


@pytest.mark.timeout(900)
def test_every_route_keeps_every_secret_and_lets_only_the_right_people_write(world):
    routes, values, patterns = known_routes(world), parameter_values(world), dict.fromkeys(site_patterns())
    assert {name for name, _ in patterns} == set(routes), "routes.py must list exactly the site's routes."
    callers = {role: Caller(world.users.get(role), password_of(world.users.get(role))) for role in ROLES}
    faults, seen_by, writers = [], defaultdict(set), defaultdict(set)

    for name, pattern in patterns:
        route = routes[name]
        targets = addresses(pattern, route, values)
        if name.startswith("api:") and name not in ("api:api-root", "api:openapi-json"):
            taken = {verb for verb in CHANGING_VERBS if api_of(None).generic(verb, targets[0]).status_code != 405}
            assert taken == set(route.sends), f"routes.py must send each verb that {name} takes."
        for verb, address, body in calls_of(route, targets):
            for role, caller in callers.items():
                reply, call = caller.call(verb, address, body, route.headers), f"{role}: {verb} {address}"
                if reply.status >= 500 and name != "healthz":
                    faults.append(f"{call} answers {reply.status}")
                if MARKUP in reply.markup:
                    faults.append(f"{call} takes the rival's text for markup")
                if reply.changed_tables:
                    writers[name].add(role)
                    if role not in route.writers:
                        faults.append(f"{call} changes {reply.changed_tables}")
                for secret in world.secrets:
                    if secret.text in reply.text:
                        seen_by[secret].add(role)
                        if role not in secret.readers:
                            faults.append(f"{call} shows the {secret.meaning}")

    for secret in world.secrets:
        faults += [f"{role} never sees the {secret.meaning}" for role in secret.readers - seen_by[secret]]
    for name, route in routes.items():
        faults += [f"{role} changes nothing at {name}" for role in route.writers - writers[name]]
    assert not faults, "\n".join(faults)


def password_of(user):
    return user and f"{user.username}-password"
