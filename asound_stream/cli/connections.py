"""Options that say where Kafka and Redis are."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any

import click

from asound_stream.cli.options import DEFAULTS, Command
from asound_stream.errors import BadSetting
from asound_stream.settings import Settings

PASSWORD = "ASOUND_KAFKA_PASSWORD"  # never a flag, which anyone could read from the list of processes
SERVER = r"([\w.-]+|\[[0-9A-Fa-f:]+\]):\d{1,5}"
FILE = click.Path(exists=True, dir_okay=False)


def option(flag: str, *names: str, **details: Any) -> Callable[[Command], Command]:
    variable = "ASOUND_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_envvar=True, **details)


def redis_option(command: Command, *, required: bool = False) -> Command:
    """Passes `redis_url`."""
    help = "The service's Redis: redis://[[USER]:PASSWORD@]HOST:PORT/DB, or rediss:// for TLS."
    return option("--redis", "redis_url", metavar="URL", required=required, help=help)(command)


required_redis_option = functools.partial(redis_option, required=True)


def database_options(command: Command) -> Command:
    """Passes `database`, for commands that take all other settings from it."""

    @functools.wraps(command)
    def with_database(*arguments: Any, redis_url: str, namespace: str, **options: Any) -> Any:
        from asound_stream.store.database import Database

        database = Database(redis_url, Settings(namespace=namespace).namespace)
        return command(*arguments, database=database, **options)

    help = f"The population's name; {DEFAULTS.namespace} by default."
    option("--namespace", metavar="NAME", default=DEFAULTS.namespace, help=help)(with_database)
    return required_redis_option(with_database)


KAFKA_OPTIONS = (
    option("--kafka", "servers", metavar="HOST:PORT", required=True, help="Brokers, separated by commas."),
    option("--kafka-tls", "tls", is_flag=True, help="Connect with TLS, and verify the brokers."),
    option("--kafka-ca", "authority", type=FILE, help="The PEM certificates to trust. Implies TLS."),
    option("--kafka-cert", "certificate", type=FILE, help="A PEM client certificate and key. Implies TLS."),
    option(
        "--kafka-sasl",
        "sasl",
        type=click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]),
        help=f"Sign in with this mechanism, --kafka-user and the password in {PASSWORD}.",
    ),
    option("--kafka-user", "user", metavar="NAME", help="The user to sign in as."),
)


def kafka_options(command: Command) -> Command:
    """Passes `kafka`."""

    @functools.wraps(command)
    def with_kafka(
        *arguments: Any,
        servers: str,
        tls: bool,
        authority: str | None,
        certificate: str | None,
        sasl: str | None,
        user: str | None,
        **options: Any,
    ) -> Any:
        import ssl

        from asound_stream.store.broker import Kafka

        if not re.fullmatch(f"{SERVER}(,{SERVER})*", servers):
            raise BadSetting("--kafka takes HOST:PORT, or several separated by commas")
        password = os.environ.get(PASSWORD)
        if (sasl or user) and not (sasl and user and password):
            raise BadSetting(f"signing in to Kafka takes --kafka-sasl, --kafka-user and {PASSWORD}")
        context = None
        try:
            if tls or authority or certificate:
                context = ssl.create_default_context(cafile=authority)
                if certificate:
                    context.load_cert_chain(certificate)
        except OSError as error:
            raise BadSetting(f"cannot use the file from --kafka-ca or --kafka-cert: {error}") from None
        return command(*arguments, kafka=Kafka(servers, context, sasl, user, password), **options)

    for each in reversed(KAFKA_OPTIONS):
        each(with_kafka)
    return with_kafka
