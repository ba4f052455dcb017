"""The keys under which wrong passwords are counted."""

from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import Any

from django.db.models import Q

from competitions.accounts.models import User
from competitions.names import name_key


def account_key(credentials: dict[str, Any]) -> str:
    return name_key(credentials.get("email") or credentials.get("username") or "")


def client_key(credentials: dict[str, Any], client_ip: str) -> str:
    """Counts for each network, so that a rival cannot lock the owner out. A new password resets the count."""
    login = account_key(credentials)
    accounts = User.objects.filter(Q(username_key=login) | Q(email=login))
    return f"{login} {_network(client_ip)} {accounts.values_list('password', flat=True).first()}"


def _network(client_ip: str) -> str:
    """One machine can have a whole /64 of IPv6 addresses."""
    address = ip_address(client_ip)
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((address, 64), strict=False))
    return client_ip
