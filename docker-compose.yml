# POSTGRES_PASSWORD=… CONFIG=/path/to/cdkfleet.toml docker compose up
x-cdkfleet: &cdkfleet
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  environment:
    DATABASE_URL: postgres://cdkfleet@postgres/cdkfleet
    PGPASSWORD: ${POSTGRES_PASSWORD}
    CDKFLEET_CONFIG: /etc/cdkfleet.toml
    GIT_TOKEN: ${GIT_TOKEN:-}
  volumes:
    - ${CONFIG:-./examples/compose.toml}:/etc/cdkfleet.toml:ro
    - ${FLEET:-./examples/fleet}:/fleet:ro
    - data:/home/cdkfleet
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cdkfleet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cdkfleet]
      interval: 2s
      retries: 30

  server:
    <<: *cdkfleet
    command: [serve, --listen, "0.0.0.0:8080", --kinds, "schedule,drift,deploy,webhook"]
    env_file: [{ path: server.env, required: false }]
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then(it => process.exit(it.ok ? 0 : 1))"]
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *cdkfleet
    command: [worker, --kinds, scan]
    # Docker's defaults forbid the namespaces and the new /proc that bubblewrap makes.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined, no-new-privileges]
    cap_drop: [ALL]
    mem_limit: 10g
    pids_limit: 8192

volumes:
  postgres:
  data:
