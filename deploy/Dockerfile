# The server, with its guest and its driver modules. It is also the Kubernetes driver's guest_image.
# The context is the folder that scripts/release fills:
#
#   scripts/release linux/amd64 && docker build -f deploy/Dockerfile -t sandlot dist
ARG BASE=debian:13-slim
FROM $BASE

# Repositories need git. A base that has both packages needs no network.
RUN if ! command -v git || [ ! -s /etc/ssl/certs/ca-certificates.crt ]; then \
        apt-get update && apt-get install --yes --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/*; \
    fi \
    && echo 'sandlot:x:65532:65532::/var/lib/sandlot:/usr/sbin/nologin' >>/etc/passwd \
    && install -d -m 0700 -o 65532 -g 65532 /var/lib/sandlot

# BuildKit sets this. The older builder needs --build-arg TARGETARCH=arm64 for that architecture.
ARG TARGETARCH
COPY linux-${TARGETARCH:-amd64}/bin/ /usr/local/bin/
COPY linux-${TARGETARCH:-amd64}/doc/ /usr/local/share/doc/sandlot/

USER 65532:65532
ENV SANDLOT_DATA=/var/lib/sandlot
VOLUME /var/lib/sandlot
EXPOSE 7263
ENTRYPOINT ["sandlot"]
CMD ["serve", "--listen", "0.0.0.0:7263"]
