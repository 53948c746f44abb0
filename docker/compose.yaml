# One node on one host. docs/reference/deployment.md shows how to make the secrets.
name: stoa

x-stoa: &stoa
  build: {context: .., dockerfile: docker/Dockerfile}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{path: .env, required: false}]
  environment:
    STOA_SECRET_KEY: ${STOA_SECRET_KEY:?set it in docker/.env}
    STOA_DATABASE_URL: postgres://stoa:${STOA_DATABASE_PASSWORD:?set it in docker/.env}@database/stoa
    STOA_BROKER_URL: redis://:${STOA_BROKER_PASSWORD:?set it in docker/.env}@broker/0
    STOA_STORAGE_ENDPOINT: http://storage:7070
    STOA_STORAGE_BUCKET: stoa
    STOA_STORAGE_ACCESS_KEY: stoa
    STOA_STORAGE_SECRET_KEY: ${STOA_STORAGE_SECRET_KEY:?set it in docker/.env}
  depends_on:
    migrate: {condition: service_completed_successfully}
    broker: {condition: service_healthy}
    storage: {condition: service_started}

services:
  migrate:
    <<: *stoa
    command: [stoa, migrate]
    restart: "no"
    depends_on:
      database: {condition: service_healthy}
      storage: {condition: service_started}

  web:
    <<: *stoa
    command: [stoa, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${STOA_PORT:-8000}:8000"]

  # It holds everything in memory, so there is only ever one.
  gateway:
    <<: *stoa
    profiles: [gateway]
    command: [stoa, gateway, --host, 0.0.0.0, --port, "8100"]
    ports: ["127.0.0.1:${STOA_GATEWAY_PORT:-8100}:8100"]

  jobs:
    <<: *stoa
    command: [stoa, worker, --pool, jobs, --concurrency, "2"]
    deploy:
      replicas: ${STOA_JOB_WORKERS:-1}

  map:
    <<: *stoa
    command: [stoa, worker, --pool, map, --concurrency, "1"]
    deploy:
      replicas: ${STOA_MAP_WORKERS:-2}

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: stoa
      POSTGRES_PASSWORD: ${STOA_DATABASE_PASSWORD:?set it in docker/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stoa]
      interval: 2s
      retries: 30

  broker:
    image: redis:7
    restart: unless-stopped
    # Jobs are rows in the database, and lost messages are sent again, so Redis saves nothing.
    command: [redis-server, --save, "", --requirepass, "${STOA_BROKER_PASSWORD:?set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${STOA_BROKER_PASSWORD:?set it in docker/.env}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  storage:
    image: versity/versitygw:v1.0.14
    restart: unless-stopped
    command: [--port, ":7070", posix, /buckets]
    environment:
      ROOT_ACCESS_KEY: stoa
      ROOT_SECRET_KEY: ${STOA_STORAGE_SECRET_KEY:?set it in docker/.env}
    volumes: ["files:/buckets/stoa"]  # each folder is a bucket

volumes:
  database:
  files:
