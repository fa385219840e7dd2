# The image that a sandbox gets when none is named. Its tag is the hash of this file.
FROM debian:trixie-slim

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bash ca-certificates curl g++ gcc git jq less libc6-dev make nodejs npm patch pkgconf \
        procps python3 python3-pip python3-venv ripgrep unzip xz-utils \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*

ENV LANG=C.UTF-8
