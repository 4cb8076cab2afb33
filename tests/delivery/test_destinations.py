"""Everything here is sent to servers that the test starts on loopback."""

import email.policy
import io
import json
import logging
import sys

import pytest
from aiosmtpd.controller import Controller
from msgspec.structs import replace
from standardwebhooks import WebhookVerificationError

from asound_stream.delivery import Filters, guard, services
from asound_stream.delivery.destinations import check, send
from asound_stream.delivery.values import Destination, Notification, RingPair, now
from asound_stream.delivery.webhooks import new_secret
from asound_stream.errors import BadInput
from tests.receivers import SECRET, Receiver
from tests.servers import free_port

NAMES = ("Zoë", "<b>x</b>\r\nBcc: x@example.org", "@everyone <!channel> [a](http://example.org)\u202e")
NEWS = Notification(
    "firing", "asound", "r1", 7, now(), 3, 2, NAMES, pairs=(RingPair(*NAMES[:2], 0.99, 12, "id"),)
)


@pytest.fixture
def mailbox():
    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    mailbox, port = Mailbox(), free_port()
    mailbox.url = f"mailto://127.0.0.1:{port}?from=asound@example.org&to=analyst@example.org"
    server = Controller(mailbox, "127.0.0.1", port, server_hostname="localhost", ready_timeout=60)
    server.start()
    yield mailbox
    server.stop()


def test_the_standard_webhooks_library_verifies_a_cloud_event(receiver):
    secret = new_secret()
    assert send(Destination(receiver.url, secret, True), "msg_1", NEWS).delivered
    (request,) = receiver.requests
    event = request.event(secret)
    assert request.headers["content-type"].startswith("application/cloudevents+json")
    attributes = [event[name] for name in ("specversion", "id", "source", "type", "subject")]
    assert attributes == ["1.0", "msg_1", "/asound/asound", "asound.ring.firing", "r1"]
    assert event["data"]["entities"] == list(NAMES)
    with pytest.raises(WebhookVerificationError):
        request.event(new_secret())


def test_an_email_is_readable_and_names_stay_out_of_its_headers(mailbox):
    assert send(Destination(mailbox.url, None, True), "msg_1", NEWS).delivered
    (envelope,) = mailbox
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert envelope.rcpt_tos == ["analyst@example.org"]
    assert message["subject"] == "[asound] Ring r1 is firing: 3 entities"
    assert (message.get_content_type(), message["bcc"]) == ("text/plain", None)
    assert r'"Zoë" and "<b>x</b>\r\nBcc: x@example.org": posterior 0.990, 12 shared' in message.get_content()


def test_names_make_no_mentions_or_links_in_chat(receiver):
    receiver.answer = lambda: (200, {})
    url = f"mmost://127.0.0.1:{receiver.server_port}/t0ken"
    assert send(Destination(url, None, True), "msg_1", NEWS).delivered
    text = json.loads(receiver.requests[0].body)["text"]
    assert "Zoë" in text
    assert "everyone" in text
    assert [each for each in ("@", "<", "](", "://", "\u202e", "\nBcc") if each in text] == []


def test_pagerduty_has_one_incident_for_a_ring_and_closes_it(receiver, monkeypatch):
    receiver.answer = lambda: (202, {})
    destination = Destination("pagerduty://a@b", None, True)
    addresses = sys.modules[services.service_of(destination, "pagerduty").__module__].PAGERDUTY_API_LOOKUP
    for region in addresses:
        monkeypatch.setitem(addresses, region, receiver.url)
    for kind in ("firing", "resolved"):
        assert send(destination, "msg_1", replace(NEWS, kind=kind)).delivered
    events = [json.loads(each.body) for each in receiver.requests]
    assert [(each["event_action"], each["dedup_key"]) for each in events] == [
        ("trigger", "asound-r1"),
        ("resolve", "asound-r1"),
    ]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_untrusted_destination_reaches_no_private_address(receiver, mailbox, host):
    for url in (receiver.url, f"mmost://127.0.0.1:{receiver.server_port}/t0ken", mailbox.url):
        outcome = send(Destination(url.replace("127.0.0.1", host), SECRET, False), "msg_1", NEWS)
        assert (outcome.delivered, outcome.result) == (False, guard.REFUSAL)
    assert receiver.requests == mailbox == []
    assert send(Destination(receiver.url, SECRET, True), "msg_1", NEWS).delivered


def test_an_untrusted_destination_follows_no_redirect(receiver, monkeypatch):
    monkeypatch.setattr(guard, "is_public", lambda host: host == "127.0.0.1")
    with Receiver(lambda: (307, {"Location": receiver.url})) as first:
        for url in (first.url, f"mmost://127.0.0.1:{first.server_port}/t0ken?redirect=yes"):
            assert send(Destination(url, SECRET, False), "msg_1", NEWS).result.startswith("HTTP 307")
    assert (len(first.requests), receiver.requests) == (2, [])


def test_which_addresses_are_public():
    """Only classified; nothing connects."""
    private = "10.0.0.1 127.0.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fc00::1 ff0e::1 name"
    wrapped = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    assert not any(map(guard.is_public, f"{private} {wrapped}".split()))
    assert all(map(guard.is_public, ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"]))


@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("example.org/t0ken", SECRET, "a destination is a URL"),
        ("https://example.org/t0ken\n", SECRET, "a destination is a URL"),
        ("https://example.org:t0ken", SECRET, "its port"),
        ("https://example.org", "t0ken", "24 to 64 bytes"),
        ("https://example.org", None, "needs a secret"),
        ("http://127.0.0.1/t0ken", SECRET, "private address"),
        ("syslog://t0ken", None, "only the operator"),
        ("slack://t0ken", SECRET, "takes no secret"),
        ("discord://t0ken", None, "cannot use"),
    ],
)
def test_a_bad_destination_is_refused_without_being_quoted(url, secret, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        check(Destination(url, secret, False))
    assert "t0ken" not in str(refusal.value)


def test_an_untrusted_destination_reads_no_local_file(tmp_path):
    (template := tmp_path / "template.json").write_text("{}")
    url = f"workflows://example.org/abcdef/ghijkl?template={template}"
    assert check(Destination(url, None, True)) == "workflows://"
    with pytest.raises(BadInput):
        check(Destination(url, None, False))


@pytest.mark.parametrize("bad", [{"min_posterior": 1}, {"min_ring_size": 1}, {"kinds": ()}])
def test_filters_that_nothing_could_pass_are_refused(bad):
    with pytest.raises(BadInput):
        Filters(**bad)


def test_secrets_are_shown_once_and_never_logged(service, receiver, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(
        logging.root, "handlers", [logging.StreamHandler(log := io.StringIO())]
    )  # as a worker
    receiver.answer = lambda: (500, {})
    store, address = service.subscriptions, f"127.0.0.1:{receiver.server_port}"
    created = store.create(f"http://user:t0ken@{address}/t0ken?key=t0ken", trusted=True)
    store.create(f"mmost://{address}/t0ken", trusted=True)
    outcomes = [store.test(each.id) for each in store.list()]
    assert [each.result for each in outcomes] == ["HTTP 500"] * 2
    shown = repr([created.subscription, store.list(), outcomes]) + log.getvalue()
    assert "t0ken" not in shown
    assert created.secret not in shown
