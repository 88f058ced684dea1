# POSTGRES_PASSWORD=… FLEET=/path/to/repositories docker compose up
services:
  postgres:
    image: postgres:17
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
    build: .
    # Each directory in FLEET is one repository.
    entrypoint: [sh, -c, "exec cdkfleet serve --listen 0.0.0.0:8080 /fleet/*/"]
    environment:
      DATABASE_URL: postgres://cdkfleet@postgres/cdkfleet
      PGPASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - ${FLEET:-./examples/fleet}:/fleet:ro
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres:
        condition: service_healthy

volumes:
  postgres:
