# A production site. Copy .env.example to .env and fill it in; docs/operating.md explains each setting.

x-rubric: &rubric
  build: .
  restart: unless-stopped
  init: true
  env_file:
    - path: .env
      required: false
  environment:
    # The network to the postgres and redis below does not leave the machine.
    DATABASE_URL: ${DATABASE_URL:-postgres://rubric@postgres/rubric?sslmode=disable}
    REDIS_URL: ${REDIS_URL:-redis://redis/0}
    # Apart from the address, where some characters would need escaping.
    PGPASSWORD: ${PGPASSWORD:-${POSTGRES_PASSWORD:-}}
    RUBRIC_SECRET_KEY: ${RUBRIC_SECRET_KEY:?Set RUBRIC_SECRET_KEY in .env, in single quotes if it holds a $$}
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
  # Outside single quotes, Compose drops a $ and the name after it. This keeps a site from starting with such a secret.
  check-env:
    build: .
    network_mode: none
    env_file:
      - path: .env
        required: false
        format: raw
    command:
      - python
      - -c
      - |
        import os, sys
        names = [name for name, value in os.environ.items() if "$$" in value and not value.lstrip().startswith("'")]
        if names:
            sys.exit(
                f"In .env, put single quotes around the value of {', '.join(names)}: it holds a $$. "
                "If the site has run with it before, read CHANGELOG.md first."
            )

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
    depends_on:
      check-env:
        condition: service_completed_successfully
    environment:
      POSTGRES_USER: rubric
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env, in single quotes if it holds a $$}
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

# External, so that `down --volumes` leaves them, and a wrong name is an error instead of an empty site.
# Only a site's first start has Compose make them: EXTERNAL_VOLUMES=false docker compose up
volumes:
  data:
    name: ${COMPOSE_PROJECT_NAME}_data
    external: ${EXTERNAL_VOLUMES:-true}
  postgres:
    name: ${COMPOSE_PROJECT_NAME}_postgres
    external: ${EXTERNAL_VOLUMES:-true}
