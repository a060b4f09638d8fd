# One server, whose sandboxes are containers of the same Docker engine. See docs/deploy.md.
name: sandlot

services:
  sandlot:
    image: ${SANDLOT_IMAGE:-sandlot}
    pull_policy: never # it is built from Dockerfile, and no registry has it
    restart: unless-stopped
    init: true
    ports:
      - 127.0.0.1:7263:7263
    # Whoever may use the engine's socket is root on its machine, whichever user they run as.
    user: "0:0"
    cap_drop: [ALL]
    cap_add: [DAC_OVERRIDE]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - data:/var/lib/sandlot
      - ${SANDLOT_SETTINGS:-./sandlot.toml}:/var/lib/sandlot/sandlot.toml:ro
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/7263"]
      interval: 5s

volumes:
  data:
