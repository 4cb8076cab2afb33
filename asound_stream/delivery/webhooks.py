"""Standard Webhooks 1.0 with symmetric signatures. Bodies are CloudEvents 1.0 in structured mode."""

import base64
import hmac
import secrets
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

import msgspec
import requests

from asound_stream.delivery.values import Destination, Notification, Outcome, now
from asound_stream.errors import BadInput

PREFIX = "whsec_"
TIMEOUT = 15  # seconds to connect, and then between bytes
LONGEST_PAUSE = 86_400  # seconds
OVERLOADED = (429, 502, 504)  # the specification asks senders to slow down at these
FAILURES = {
    requests.exceptions.SSLError: "the TLS handshake failed, or the certificate is not trusted",
    requests.Timeout: f"no answer in {TIMEOUT} s",
    requests.ConnectionError: "could not connect, or the connection broke",
}


def new_secret() -> str:
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def key_of(secret: str) -> bytes:
    text = secret.removeprefix(PREFIX).rstrip("=")
    try:
        key = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        key = b""
    if not 24 <= len(key) <= 64:
        raise BadInput(
            f"a secret is {PREFIX} and 24 to 64 bytes in base64; "
            f"make one with: echo {PREFIX}$(openssl rand -base64 32)"
        )
    return key


def cloud_event(id: str, notification: Notification) -> bytes:
    event = {
        "specversion": "1.0",
        "id": id,
        "source": f"/asound/{notification.namespace}",
        "type": "asound.test" if notification.kind == "test" else f"asound.ring.{notification.kind}",
        "subject": notification.ring,
        "time": notification.time,
        "datacontenttype": "application/json",
        "data": notification,
    }
    return msgspec.json.encode(event)


def post(destination: Destination, id: str, notification: Notification) -> Outcome:
    body, timestamp = cloud_event(id, notification), str(int(time.time()))
    signature = hmac.digest(key_of(destination.secret or ""), f"{id}.{timestamp}.".encode() + body, "sha256")
    headers = {
        "content-type": "application/cloudevents+json; charset=utf-8",
        "user-agent": "asound-stream",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": "v1," + base64.b64encode(signature).decode(),
    }
    try:
        with requests.Session() as session:
            session.trust_env = destination.trusted  # a proxy would hide the address; .netrc has passwords
            request = session.prepare_request(requests.Request("POST", destination.url, headers, data=body))
            options = session.merge_environment_settings(destination.url, {}, True, None, None)
            # The adapter knows nothing of redirects, and reads no body, however long.
            with session.get_adapter(destination.url).send(request, timeout=TIMEOUT, **options) as response:
                return outcome_of(response.status_code, response.headers.get("retry-after", ""))
    except Exception as error:  # whose message may quote the URL
        causes = (cause for kind, cause in FAILURES.items() if isinstance(error, kind))
        return Outcome(False, next(causes, type(error).__name__))


def outcome_of(status: int, retry_after: str) -> Outcome:
    if 200 <= status < 300:
        return Outcome(True, f"HTTP {status}")
    result = f"HTTP {status}" + ("; redirects are not followed" if 300 <= status < 400 else "")
    pause = max(seconds_in(retry_after), 1 if status in OVERLOADED else 0)
    return Outcome(False, result, min(pause, LONGEST_PAUSE), gone=status == 410)


def seconds_in(retry_after: str) -> float:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - now()).total_seconds()
