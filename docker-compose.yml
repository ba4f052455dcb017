# A production site. Copy .env.example to .env and fill it in; docs/operating.md explains each setting.

# Not COMPOSE_PROJECT_NAME: with that in .env, `down --volumes` ignores this file if it fails to load, and deletes all.
name: ${RUBRIC_COMPOSE_NAME:?Set RUBRIC_COMPOSE_NAME in .env, to a new name for a new site, or to rubric for an upgrade}

x-required:
  - ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env, with no $$ at its start}
  - ${RUBRIC_SECRET_KEY:?Set RUBRIC_SECRET_KEY in .env, with no $$ at its start}

# Secrets reach the containers only this way, since Compose's own syntax would drop whatever follows a $ in one.
x-settings: &settings
  - path: .env
    format: raw

x-rubric: &rubric
  build: .
  restart: unless-stopped
  init: true
  env_file: *settings
  environment:
    # Use the postgres and redis below, unless .env sets DATABASE_URL or REDIS_URL.
    RUBRIC_COMPOSE: "true"
    RUBRIC_LOG_FORMAT: ${RUBRIC_LOG_FORMAT:-json}
    RUBRIC_ALIVE_FILE: /tmp/alive
  volumes:
    - data:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

# A worker or a scheduler touches the file every few seconds, for as long as it can take or hand out work.
x-alive: &alive
  test: [CMD-SHELL, 'find "$$RUBRIC_ALIVE_FILE" -mmin -1 | grep -q .']
  interval: 15s
  start_period: 60s

services:
  migrate:
    <<: *rubric
    command: [rubric, manage, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *rubric
    command: [rubric, run, web, "--bind=0.0.0.0:8000"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *rubric
    command: [rubric, run, worker]
    healthcheck: *alive

  programs:
    <<: *rubric
    command: [rubric, run, programs]
    healthcheck: *alive
    # Docker's default profiles forbid what bubblewrap does. Organizers' own scorers need the same on `worker`.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    # The default holds a program at the highest caps on memory and written data, its upload and the worker.
    mem_limit: &programs-memory ${RUBRIC_PROGRAMS_MEMORY:-22g}
    memswap_limit: *programs-memory

  scheduler:
    <<: *rubric
    command: [rubric, run, scheduler]
    healthcheck: *alive

  postgres:
    image: postgres:17
    # docs/operating.md counts the connections. The probes free the locks of a host that has vanished.
    command: [postgres, -c, max_connections=200, -c, tcp_keepalives_idle=10, -c, tcp_keepalives_interval=5]
    restart: unless-stopped
    env_file: *settings
    environment:
      POSTGRES_USER: rubric
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first, temporary server listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rubric]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only wake-up messages, so it keeps nothing on disk.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

# External, so that no `down --volumes` deletes them, and a wrong name is an error instead of an empty site.
volumes:
  data:
    name: ${COMPOSE_PROJECT_NAME}_data
    external: true
  postgres:
    name: ${COMPOSE_PROJECT_NAME}_postgres
    external: true
