import pytest

from asound_stream.errors import BadSetting
from asound_stream.web.server import listen
from tests.web.served import TOKEN, replayed, served


@pytest.mark.parametrize(
    ("address", "token", "cause"),
    [
        ("0.0.0.0:0", None, "set ASOUND_TOKEN"),
        ("[::]:0", "", "set ASOUND_TOKEN"),
        ("0", "short", "16 or more"),
        ("localhost", None, r"\[HOST:\]PORT"),
        ("70000", None, r"\[HOST:\]PORT"),
    ],
)
def test_unsafe_or_unclear_addresses_are_refused(address, token, cause):
    with pytest.raises(BadSetting, match=cause):
        listen(address, token)


def test_a_bare_port_is_on_loopback_and_a_taken_one_is_named():
    with listen("0", None) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(BadSetting, match=f"cannot listen on {port}: "):
            listen(str(port), None)


@pytest.mark.parametrize("path", ["/", "/api/status"])
def test_without_a_token_only_loopback_names_are_answered(api, path):
    for host in ("localhost:1", "127.0.0.1", "[::1]:80"):
        assert api.open(path, headers={"Host": host}).status == 200
    for host in ("rebound.example", "localhost.example", "127.0.0.1.example:80", "[", ""):
        assert api.open(path, headers={"Host": host}).status == 403


def test_other_sites_may_link_to_the_console_but_not_call_the_api(api):
    others = [{"Sec-Fetch-Site": site} for site in ("cross-site", "same-site")]
    for headers in [*others, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}]:
        api("status", headers=headers, status=403)
        api("subscriptions", "POST", {"url": api.url}, headers=headers, status=403)
        assert api.open("/", headers=headers).status == 200
    api("status", headers={"Origin": api.url})
    api("status", headers={"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"})


def test_every_route_needs_the_token():
    with served(replayed([]), TOKEN) as api:
        for path, methods in api("openapi.json")["paths"].items():
            for method in methods:
                assert api.open(path.replace("{id}", "x"), method.upper()).status == 401, path
        for wrong in (f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é", "Bearer"):
            api("status", headers={"Authorization": wrong}, status=401)
        api("status", headers={"Authorization": f"Bearer {TOKEN}", "Host": "console.example"})
        assert api.open("/healthz").status == api.open("/").status == 200


def test_only_the_consoles_own_files_are_served(api):
    assert "default-src 'self'" in api.open("/").headers["Content-Security-Policy"]
    assert api.open("/console.js").headers.get_content_type() == "text/javascript"
    assert api.open("/../app.py").status == api.open("/%2e%2e/app.py").status == 404
