# Both stages are on one Debian release, since the program links to its C library.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --no-default-features \
    && strip target/release/leasehold

FROM debian:bookworm-slim
# The authorities are for Postgres, mail and sign-in over TLS, and curl is for health checks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin leasehold
COPY --from=build /src/LICENSE /src/static/htmx.LICENSE /usr/share/doc/leasehold/
COPY --from=build /src/target/release/leasehold /usr/local/bin/leasehold
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV LEASEHOLD_LISTEN=0.0.0.0:8080
EXPOSE 8080 6443
ENTRYPOINT ["leasehold"]
CMD ["serve"]
