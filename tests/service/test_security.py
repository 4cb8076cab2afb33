"""Passwords and TLS, against servers that demand them."""

import subprocess

import pytest

from tests.servers import Kafka, Redis, free_port
from tests.service.system import Worker, asound, eventually

KAFKA_PASSWORD, REDIS_PASSWORD = "kafka-s3cret", "redis-s3cret"


@pytest.fixture(scope="module")
def guarded(real_servers, tmp_path_factory):
    """Options for servers that take only TLS with a client certificate, and then a password."""
    folder = tmp_path_factory.mktemp("tls")
    key, certificate, both = folder / "key.pem", folder / "certificate.pem", folder / "both.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    login = "org.apache.kafka.common.security.plain.PlainLoginModule"
    kafka_port, redis_port = free_port(), free_port()
    kafka = Kafka(
        {
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.guarded.plain.sasl.jaas.config": f'{login} required user_ann="{KAFKA_PASSWORD}";',
            "listener.name.guarded.ssl.client.auth": "required",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": both,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": certificate,
        },
        guarded_port=kafka_port,
    )
    tls = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", certificate]
    with kafka, Redis("--requirepass", REDIS_PASSWORD, "--tls-port", str(redis_port), *tls):
        yield {
            "ASOUND_KAFKA": f"127.0.0.1:{kafka_port}",
            "ASOUND_KAFKA_CA": str(certificate),
            "ASOUND_KAFKA_CERT": str(both),
            "ASOUND_KAFKA_SASL": "PLAIN",
            "ASOUND_KAFKA_USER": "ann",
            "ASOUND_KAFKA_PASSWORD": KAFKA_PASSWORD,
            "ASOUND_REDIS": f"rediss://:{REDIS_PASSWORD}@127.0.0.1:{redis_port}"
            f"?ssl_ca_certs={certificate}&ssl_certfile={both}",
        }


@pytest.fixture
def environment(guarded, monkeypatch):
    for name, value in guarded.items():
        monkeypatch.setenv(name, value)
    return guarded


def run(*arguments, **options):
    return subprocess.run(asound(*arguments), capture_output=True, text=True, **options)


def test_events_flow_through_guarded_servers(environment, tmp_path):
    worker = Worker(asound("worker"), tmp_path / "log")
    try:
        assert run("send", "-", input="entity,affiliation\nann,x\nbo,x\n").returncode == 0
        eventually(lambda: '"applied":2' in run("status").stdout or worker.process.poll() is not None)
        assert "up to sequence 2 agree" in run("audit").stdout, worker.log.read_text()
    finally:
        worker.kill()
    assert not worker.said("s3cret")


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("ASOUND_KAFKA_PASSWORD", "kafka", "wrong", "Invalid username or password"),
        ("ASOUND_REDIS", "redis-", "wrong-", "invalid username-password pair"),
        ("ASOUND_REDIS", "@", "/@", "a Redis URL looks like"),
        ("ASOUND_REDIS", "ssl_ca_certs", "client_name", "CERTIFICATE_VERIFY_FAILED"),
        ("ASOUND_KAFKA_CA", None, "", "CERTIFICATE_VERIFY_FAILED"),
    ],
)
def test_wrong_credentials_stop_a_worker_without_showing_them(
    environment, monkeypatch, name, old, new, cause
):
    monkeypatch.setenv(name, environment[name].replace(old, new) if old else new)
    done = run("worker")
    assert done.returncode == 1
    assert cause in done.stderr
    assert "s3cret" not in done.stderr
