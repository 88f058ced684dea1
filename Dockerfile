FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git libssl3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home cdkfleet
COPY --from=build /src/target/release/cdkfleet /usr/local/bin/
USER cdkfleet
WORKDIR /home/cdkfleet
EXPOSE 8080
ENTRYPOINT ["cdkfleet"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
