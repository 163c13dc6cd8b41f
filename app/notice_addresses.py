"""A schedule's chat and e-mail addresses, as Apprise URLs. They are secret; only labels show."""

import logging
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import webhook_targets
from .problems import Refusal

if TYPE_CHECKING:
    from apprise import NotifyBase

Address = dict[str, str]
"""A `url` and its `label`."""

# Apprise has others, some of which run programs or write to this machine's desktop or log.
SELF_HOSTED = ("json", "matrix", "mmost", "ntfy", "rocket")
SCHEMES = ("mailto", "slack", "workflow", "discord", "gchat", "tgram", "zulip", *SELF_HOSTED)
# These make Apprise read a file of this machine, or go to another host.
REFUSED_SETTINGS = ("template", "pgp_key", "pgp_privkey", "pgp_mode", "use_wkd", "redirect")
EXAMPLES = "as in slack://A/B/C or mailtos://example.org?user=NAME&pass=WORD&to=team@example.org"


def open_address(url: str) -> "NotifyBase":
    """Apprise's sender for an address. Raises ValueError, which never quotes the address."""
    import apprise
    from apprise.plugins import N_MGR, url_to_dict

    logging.getLogger("apprise").disabled = True  # it quotes parts of addresses
    try:
        parts: dict[str, Any] | None = url_to_dict(url)
    except Exception:  # each of its parsers fails in its own way
        parts = None
    if not parts:
        raise ValueError(f"give an Apprise URL, {EXAMPLES}")
    if N_MGR[parts["schema"]] not in [N_MGR[scheme] for scheme in SCHEMES]:
        raise ValueError(f"give an address of one of these kinds: {', '.join(SCHEMES)}")
    if any(parts.get(name) for name in REFUSED_SETTINGS):
        raise ValueError("leave out the settings for templates, PGP and redirects")
    asset = apprise.AppriseAsset(
        app_id="wxaudit",
        app_desc="wxaudit",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
        async_mode=False,
    )
    sender = apprise.Apprise.instantiate(parts, asset)
    if sender is None or (parts["schema"].startswith("mailto") and not _recipients(sender)):
        raise ValueError(f"a token, host or recipient is missing or malformed; give it {EXAMPLES}")
    return sender


def _recipients(sender: Any) -> list[str]:
    return [address for _, address in sender.targets] if hasattr(sender, "smtp_host") else []


def _checked(url: str, private: webhook_targets.Networks) -> Address:
    from apprise.plugins import N_MGR

    sender = open_address(url)
    is_self_hosted = type(sender) in [N_MGR[scheme] for scheme in SELF_HOSTED]
    if host := getattr(sender, "smtp_host", sender.host if is_self_hosted else ""):
        webhook_targets.check_host(host.strip("[]"), private, "notify")
    to = f" to {', '.join(recipients)}" if (recipients := _recipients(sender)) else ""
    return {"label": f"{sender.service_name}{to} (saved as {secrets.token_hex(3)})", "url": url}


def to_store(
    given: Sequence[str], stored: Sequence[Address], private: webhook_targets.Networks
) -> list[Address]:
    """Each address with its label. A stored one is kept by its label. Refuses a bad one."""
    known = {address[key]: address for address in stored for key in ("label", "url")}
    addresses = []
    for number, text in enumerate(dict.fromkeys(given), 1):
        try:
            addresses.append(known.get(text) or _checked(text, private))
        except ValueError as error:
            raise Refusal("invalid_request", f"notify: address {number}: {error}.") from None
    return addresses
