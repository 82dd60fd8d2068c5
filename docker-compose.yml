# Postgres, the API with its console, and any number of workers. See docs/how-to/hosting.md.
name: likewise

x-likewise: &likewise
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  env_file:
    - path: .env
      required: false
  environment:
    LIKEWISE_DATABASE_URL: host=postgres user=likewise dbname=likewise password='${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}'
    LIKEWISE_HOME: /var/lib/likewise
    LIKEWISE_URL: ""
    LIKEWISE_REPOS: ${LIKEWISE_REPOS:-/repos}
    LIKEWISE_SANDBOX: ${LIKEWISE_SANDBOX:-required}
    LIKEWISE_LOG_FORMAT: ${LIKEWISE_LOG_FORMAT:-json}
  volumes:
    - /var/lib/likewise # a cache, one for each container
    - ${REPOS_FOLDER:-./repos}:/repos
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:16-bookworm
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    shm_size: 256mb
    environment:
      POSTGRES_USER: likewise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP, because the server that initialises a new volume listens only on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, likewise]
      interval: 5s
      retries: 12

  api:
    <<: *likewise
    command: [serve, --host, 0.0.0.0, --port, "8000", --no-worker]
    ports:
      - 127.0.0.1:8000:8000
    security_opt:
      - no-new-privileges:true
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=4)"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *likewise
    command: [worker]
    deploy:
      replicas: 2
    stop_grace_period: 60s
    # bubblewrap makes a user namespace, mounts inside it, and mounts a fresh /proc. Docker forbids each by default.
    # An Ubuntu 24.04 host also needs the sysctl kernel.apparmor_restrict_unprivileged_userns=0: see docs/verification.md.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    healthcheck:
      # A working worker touches this file every second.
      test: [CMD-SHELL, "find /var/lib/likewise/worker.alive -mmin -1 | grep -q ."]
      interval: 15s
      start_period: 60s

volumes:
  postgres:
