# One daemon on this machine's GPUs. Choose a vendor:
#   RENDER_GID=$(stat -c %g /dev/kfd) docker compose --profile rocm up -d
#   docker compose --profile cuda up -d
# Other containers reach it by mounting the volume `socket` and running as user 10001.
name: hone

x-daemon: &daemon
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 1m
  volumes:
    - database:/var/lib/hone
    - socket:/run/hone

services:
  rocm:
    <<: *daemon
    profiles: [rocm]
    image: hone:rocm
    build:
      context: ..
      dockerfile: docker/Dockerfile
    devices: [/dev/kfd, /dev/dri]
    group_add: ["${RENDER_GID:-video}"]

  cuda:
    <<: *daemon
    profiles: [cuda]
    image: hone:cuda
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        VENDOR: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

volumes:
  database:
  socket:
