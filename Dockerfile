FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libssl3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home cdkfleet
COPY --from=build /src/target/release/cdkfleet /usr/local/bin/
USER cdkfleet
WORKDIR /home/cdkfleet
EXPOSE 8080
ENTRYPOINT ["cdkfleet"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
