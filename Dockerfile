# An image with retrytrap and curl:  docker build -t retrytrap .
# Add your agent to it with FROM, or copy /retrytrap.deb into an image based on the same Debian.
FROM debian:bookworm-slim AS build
WORKDIR /src/retrytrap
COPY debian/control debian/
RUN apt-get update && apt-get build-dep -y --no-install-recommends --build-profiles=nocheck ./
COPY . .
RUN DEB_BUILD_OPTIONS=nocheck dpkg-buildpackage --build=binary --no-sign --build-profiles=nocheck \
    && mv ../retrytrap_*.deb /retrytrap.deb

FROM debian:bookworm-slim
COPY --from=build /retrytrap.deb /retrytrap.deb
RUN apt-get update \
    && apt-get install -y --no-install-recommends /retrytrap.deb ca-certificates curl \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /work
CMD ["retrytrap", "demo"]
