"""Makes libpq verify a Postgres server on another machine. By itself, it checks no certificate."""

import os
import ssl
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import certifi


def tls_options(database: dict[str, Any]) -> dict[str, str]:
    """What the operator has stated, in the address or in libpq's own variables, stays."""

    def stated(option: str) -> str:
        return str(database.get("OPTIONS", {}).get(option) or os.environ.get(f"PG{option.upper()}", ""))

    hosts = f"{database['HOST'] or stated('host')},{stated('hostaddr')}".split(",")
    # A service file may name any host.
    is_local = all(map(_is_local, hosts)) and not stated("service")
    mode = stated("sslmode") or ("" if is_local else "verify-full")
    if mode != "verify-full":
        return {}
    return {"sslmode": mode, "sslrootcert": stated("sslrootcert") or _trusted_authorities()}


def _is_local(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        # No host means the default socket, and a path or an @name another one.
        return host in ("", "localhost") or host.startswith(("/", "@"))


def _trusted_authorities() -> str:
    """libpq's own file, or else the system's. Its value `system` is no use with the OpenSSL in psycopg2-binary."""
    own = Path("~/.postgresql/root.crt")
    with suppress(OSError, RuntimeError):
        return str(own.expanduser().resolve(strict=True))
    return ssl.get_default_verify_paths().cafile or certifi.where()
