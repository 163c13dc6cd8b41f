"""Sends one notice through Apprise, in a process of its own that may reach only allowed addresses.

Apprise opens its own connections, by HTTP and SMTP. An audit hook sees each of them after the name
was looked up, and a hook cannot be removed again, hence the process.
"""

import os
import re
import subprocess
import sys
from typing import Any

from pydantic import BaseModel, IPvAnyNetwork

from wxaudit.app import webhook_targets
from wxaudit.app.notice_addresses import open_address
from wxaudit.app.problems import Refusal

# No proxy, which would do its own look-up, and none of the service's secrets.
PASSED_ON = re.compile(r"PATH|PYTHON\w+|LANG|LC_\w+|TZ|SSL_CERT_\w+|REQUESTS_CA_BUNDLE")
TONES = {"pass": "success", "test": "info", "warn": "warning", "inconclusive": "warning"}
SENT, FAILED, PRIVATE = 0, 1, 3
NOT_SENT = "The receiver could not be reached, or refused the notice. Check the address."


class Sending(BaseModel):
    """All that the process is told, on its standard input."""

    address: str
    private: list[IPvAnyNetwork]
    state: str
    title: str
    text: str
    link: str


def send(sending: Sending, seconds: float) -> str | None:
    """Sends a notice, and gives the error if any. Raises Refusal if its address is private."""
    environment = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)}
    try:
        status = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=sending.model_dump_json().encode(),
            env=environment | {"NETRC": os.devnull},
            capture_output=True,  # and dropped: a library's complaint may quote the address
            timeout=seconds,
        ).returncode
    except subprocess.TimeoutExpired:
        return f"The receiver did not answer in {seconds:g} seconds."
    if status == PRIVATE:
        raise webhook_targets.refusal("notify", "the address's host")
    return None if status == SENT else NOT_SENT


def _as_text(text: str) -> str:
    """Names come from users and files. In a chat they must not mention anyone, or make a link."""
    return re.sub(r"[@<]|\](?=\()", "\\g<0>\N{ZERO WIDTH SPACE}", text)


def _main() -> int:
    from apprise import Apprise

    sending = Sending.model_validate_json(sys.stdin.buffer.read())
    allowed: list[bool] = []

    def guard(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.connect", "socket.sendto"):
            try:
                webhook_targets.resolve(arguments[1][0], sending.private)
            except Refusal:
                allowed.append(False)
                raise PermissionError("a private address") from None
            allowed.append(True)

    sys.addaudithook(guard)
    sender = Apprise()
    sender.add(open_address(sending.address))
    if sender.notify(
        title=_as_text(sending.title),
        body=f"{_as_text(sending.text)}\n{sending.link}".strip(),
        notify_type=TONES.get(sending.state, "failure"),
        body_format="text",
    ):
        return SENT
    return PRIVATE if allowed and not any(allowed) else FAILED


if __name__ == "__main__":
    sys.exit(_main())
