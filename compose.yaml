# Untested: this file has never been run. One Kafka broker and one server, for trying Freshet out on one machine.
services:
  kafka:
    image: apache/kafka:4.0.0
    ports:
      - "127.0.0.1:9092:9092"
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:19092
      interval: 5s
      timeout: 20s
      retries: 20

  freshet:
    build: .
    hostname: freshet
    depends_on:
      kafka:
        condition: service_healthy
    ports:
      - "127.0.0.1:8088:8088"
    environment:
      KSQL_BOOTSTRAP_SERVERS: kafka:19092
      KSQL_FRESHET_SCHEMA_REGISTRY_BUILT_IN: "true"
      # No login, because the port is published on loopback only. Use BASIC before you publish it any wider.
      KSQL_AUTHENTICATION_METHOD: NONE
    volumes:
      - freshet:/data
    stop_grace_period: 30s

volumes:
  kafka:
  freshet:
