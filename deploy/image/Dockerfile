# The recommended image: what a coding agent reaches for, on Debian.
#
#   sandlot image build -t sandlot deploy/image && sandlot image default sandlot
#
# apt gives files to other users than root, so a rootless server can't build this. Build it with
# docker or podman instead, and `docker save sandlot | sandlot image load`.
ARG BASE=debian:13-slim
FROM $BASE

# More packages, such as "chromium golang".
ARG PACKAGES=
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update && apt-get install --yes --no-install-recommends \
        bash ca-certificates curl git openssh-client \
        file iproute2 jq less nano procps ripgrep rsync sqlite3 sudo unzip xz-utils zip \
        build-essential pkg-config \
        python3 python3-dev python3-pip python3-venv python-is-python3 \
        nodejs npm \
        $PACKAGES \
    && apt-get clean && rm -rf /var/lib/apt/lists/*

ENV LANG=C.UTF-8
