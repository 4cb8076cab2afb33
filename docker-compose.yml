# The service on one machine: docker compose up --build
# Kafka is then at 127.0.0.1:9092, Redis at 127.0.0.1:6379 and metrics at 127.0.0.1:9464.
# With the console at 127.0.0.1:8642: ASOUND_TOKEN=... docker compose --profile console up --build
name: asound

services:
  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # With no replica, only the disk keeps an acknowledged record through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1

  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]

  worker:
    build: { context: ., dockerfile: deploy/Dockerfile }
    restart: unless-stopped
    command: [worker, --kafka, "kafka:19092", --redis, "redis://redis", --metrics, "0.0.0.0:9464"]
    depends_on: [kafka, redis] # it waits until they answer
    ports: ["127.0.0.1:9464:9464"]
    environment: # each is taken from your shell, if it is set there
      - ASOUND_THRESHOLD
      - ASOUND_WINDOW
      - ASOUND_RETENTION
      - ASOUND_IGNORE_AFFILIATION
      - ASOUND_IGNORE_ENTITY
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as http; http.urlopen('http://127.0.0.1:9464/readyz')"]
      start_period: 2m

  console:
    profiles: [console]
    build: { context: ., dockerfile: deploy/Dockerfile }
    restart: unless-stopped # it exits until the worker has made the namespace
    command: [serve, --redis, "redis://redis", --listen, "0.0.0.0:8642"]
    depends_on: { worker: { condition: service_healthy } }
    ports: ["127.0.0.1:8642:8642"]
    environment:
      - ASOUND_TOKEN # required, since other containers can reach it
      - ASOUND_TRUST_DESTINATIONS

volumes:
  kafka:
  redis:
