# One machine's deployment: see docs/deployment.md.
#
#   echo "BURSTWATCH_TOKEN=$(openssl rand -hex 16)" >> .env
#   docker compose --profile demo up --detach
name: burstwatch

x-token: &token ${BURSTWATCH_TOKEN:?put a token in .env, as the top of docker-compose.yml shows}

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-burstwatch: &burstwatch
  <<: *service
  build:
    context: .
    dockerfile: deploy/Dockerfile
  cap_drop: [ALL]
  # As process 1, burstwatch would ignore a SIGTERM that comes while it starts.
  init: true
  stop_grace_period: 30s
  # Whatever deploy/burstwatch.toml leaves to variables.
  env_file:
    - path: .env
      required: false
  environment:
    BURSTWATCH_TOKEN: *token
    BURSTWATCH_KAFKA: kafka:19092
    BURSTWATCH_REDIS: redis://redis:6379/0
  volumes:
    - ./deploy/burstwatch.toml:/home/burstwatch/burstwatch.toml:ro
  networks:
    default:
      # Prometheus scrapes every container of this name.
      aliases: [burstwatch]
  depends_on:
    kafka:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # burstwatch creates its topics itself, with their partitions and retention.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 60s

  redis:
    <<: *service
    image: redis:7.4.6-alpine
    command: [redis-server, --appendonly, "yes", --save, "", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      # While it loads its data, Redis answers with an error.
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 60s

  # A worker like the others. Only one container can have the port, and any worker's page shows all boards.
  page:
    <<: *burstwatch
    command: [worker]
    ports: ["127.0.0.1:6066:6066"]

  worker:
    <<: *burstwatch
    command: [worker]

  # Polls the sources of deploy/burstwatch.toml.
  ingest:
    <<: *burstwatch
    profiles: [sources]
    command: [ingest]

  demo:
    <<: *burstwatch
    profiles: [demo]
    command: [demo, --feed]

  # It scrapes with the token and asks for none, so it has no port: only Grafana shows what it holds.
  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    secrets: [token]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  # It keeps nothing, so a new container takes a new token for the password of `admin`.
  grafana:
    <<: *service
    image: grafana/grafana:11.6.16
    environment:
      GF_SECURITY_ADMIN_PASSWORD: *token
      GF_AUTH_ANONYMOUS_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/bursting.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 30s
    depends_on:
      prometheus:
        condition: service_healthy

secrets:
  token:
    environment: BURSTWATCH_TOKEN

volumes:
  kafka:
  redis:
  prometheus:
