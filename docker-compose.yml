# The whole pipeline on one machine, fed by a simulated producer. See docs/deploy.md.

x-role: &role
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment: &settings
    DUELRANK_STORE: redis://redis:6379
    DUELRANK_HOST: 0.0.0.0
    DUELRANK_PORT: "8000"
  depends_on:
    redis: { condition: service_healthy }
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  api:
    <<: *role
    command: api
    environment:
      <<: *settings
      DUELRANK_TOKEN: "${DUELRANK_TOKEN:?generate one as docs/deploy.md shows}"
      DUELRANK_VOTE_TOKEN: # passed on only if it is set
    ports: ["127.0.0.1:8000:8000"]

  scheduler:
    <<: *role
    command: schedule

  consumer:
    <<: *role
    command: consume --brokers kafka:9092 --topic comparisons --board simulated
    deploy: { replicas: 2 }
    depends_on:
      redis: { condition: service_healthy }
      topic: { condition: service_completed_successfully }

  producer:
    <<: *role
    command: simulate --brokers kafka:9092 --topic comparisons --rate 200
    environment: {}
    healthcheck: { disable: true } # It serves no port.
    depends_on:
      topic: { condition: service_completed_successfully }

  redis:
    image: redis:8
    # Redis holds the only copy of the tallies: it must sync before it answers, and never evict.
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      retries: 60
    restart: unless-stopped

  kafka:
    image: &kafka apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --list
      interval: 15s
      timeout: 15s
      retries: 12
    restart: unless-stopped

  topic:
    image: *kafka
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092
      --create --if-not-exists --topic comparisons --partitions 4
    depends_on:
      kafka: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    # Anyone on this machine may look, and there is no account with a default password.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/duelrank.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  kafka:
  prometheus:
  redis:
