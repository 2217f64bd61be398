# ClickHouse Keeper and two replicas, for the conformance command. THIS FILE HAS NOT BEEN RUN by the project:
# it follows ClickHouse's manual. From the repository's root:
#
#   docker compose -f internal/testing/conformance/compose.yaml up --wait
#   export CHSINK_DSN=clickhouse://127.0.0.1:19001
#
#   # A Replicated database
#   go run ./internal/testing/conformance -replicas clickhouse://127.0.0.1:19002 \
#     -engine "Replicated('/clickhouse/databases/{uuid}', '{shard}', '{replica}')"
#
#   # Replicated tables in an Atomic database
#   go run ./internal/testing/conformance -cluster replicas
#
#   docker compose -f internal/testing/conformance/compose.yaml down --volumes
#
# HTTP is on ports 18001 and 18002. CLICKHOUSE_VERSION chooses another release.
#
# The sink dials the addresses in system.clusters. So the containers share Keeper's network and each port is published
# under its own number: 127.0.0.1:19002 is then the second replica, for the first and for the host alike.
#
# The user default has no password, since a Replicated database's own cluster logs in that way. To give it one, put
# cluster_username and cluster_password in a named collection, and end -engine with SETTINGS collection_name = '<name>'.
name: chsink-conformance

x-replica: &replica
  image: clickhouse/clickhouse-server:${CLICKHOUSE_VERSION:-26.7}
  network_mode: service:keeper
  depends_on:
    keeper:
      condition: service_healthy
  volumes:
    - ./replica.xml:/etc/clickhouse-server/config.d/replica.xml:ro
  ulimits:
    nofile: 262144
  healthcheck: # it passes once the replica reaches Keeper
    test: ["CMD-SHELL", "clickhouse-client --port $$NATIVE_PORT --query \"SELECT count() FROM system.zookeeper WHERE path = '/'\""]
    interval: 2s
    retries: 60

services:
  keeper:
    image: clickhouse/clickhouse-keeper:${CLICKHOUSE_VERSION:-26.7}
    environment:
      KEEPER_CONFIG: /etc/clickhouse-keeper/keeper_config.xml
    volumes:
      - ./keeper.xml:/etc/clickhouse-keeper/keeper_config.xml:ro
    ports:
      - 127.0.0.1:19001:19001
      - 127.0.0.1:19002:19002
      - 127.0.0.1:18001:18001
      - 127.0.0.1:18002:18002
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/9181"]
      interval: 2s
      retries: 60

  replica1:
    <<: *replica
    environment:
      CLICKHOUSE_SKIP_USER_SETUP: "1" # or the image keeps a user without a password from the published ports
      REPLICA: replica1
      NATIVE_PORT: "19001"
      HTTP_PORT: "18001"
      INTERSERVER_PORT: "17001"

  replica2:
    <<: *replica
    environment:
      CLICKHOUSE_SKIP_USER_SETUP: "1"
      REPLICA: replica2
      NATIVE_PORT: "19002"
      HTTP_PORT: "18002"
      INTERSERVER_PORT: "17002"
