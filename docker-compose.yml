# Set POSTGRES_PASSWORD and REDIS_PASSWORD in .env, then see docs/operations.md.
name: wxaudit

x-wxaudit: &wxaudit
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    disable: true
  volumes:
    - data:/data

x-role: &role
  <<: *wxaudit
  environment:
    WXAUDIT_DATABASE_URL: postgresql://wxaudit:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/wxaudit
    WXAUDIT_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    # These are passed on only if they are set.
    WXAUDIT_STORAGE_URL:
    WXAUDIT_SOURCE_ROOTS:
    WXAUDIT_ANONYMOUS_SOURCES:
    WXAUDIT_PUBLIC_URL:
    WXAUDIT_AUDIT_SLOTS:
    WXAUDIT_INSPECTION_SLOTS:
    WXAUDIT_MAP_SLOTS:
    WXAUDIT_DASK_SCHEDULER:
    WXAUDIT_DASK_WORKERS:
    WXAUDIT_AUDIT_NICENESS:
    WXAUDIT_MAX_UPLOAD_BYTES:
    WXAUDIT_MIN_FREE_BYTES:
    WXAUDIT_MAX_QUEUED:
    WXAUDIT_AUDIT_TIMEOUT_SECONDS:
    WXAUDIT_INSPECTION_TIMEOUT_SECONDS:
    WXAUDIT_MAP_TIMEOUT_SECONDS:
    WXAUDIT_MAP_IDLE_SECONDS:
    WXAUDIT_AUDIT_MEMORY_MB:
    WXAUDIT_CHECKPOINT_SECONDS:
    WXAUDIT_MAX_ATTEMPTS:
    WXAUDIT_DATASET_RETENTION_DAYS:
    WXAUDIT_AUDIT_RETENTION_DAYS:
    WXAUDIT_WEBHOOK_PRIVATE_NETWORKS:
    WXAUDIT_WEBHOOK_RETRY_SECONDS:
    WXAUDIT_LEASE_SECONDS:
    WXAUDIT_TICK_SECONDS:
    WXAUDIT_LOG_LEVEL:
    WXAUDIT_CACHE_DIR:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *role
    command: [api]
    ports:
      - ${WXAUDIT_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      disable: false

  worker:
    <<: *role
    command: [worker]
    deploy:
      replicas: ${WXAUDIT_WORKERS:-2}

  scheduler:
    <<: *role
    command: [scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: wxaudit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wxaudit]
      interval: 5s
      retries: 12

  # Redis only carries wake-ups, so it keeps nothing on disk.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 12

  # With `--profile dask` and WXAUDIT_DASK_SCHEDULER=tcp://dask-scheduler:8786.
  dask-scheduler:
    <<: *wxaudit
    profiles: [dask]
    entrypoint: [dask]
    command: [scheduler, --no-dashboard]

  dask-worker:
    <<: *wxaudit
    profiles: [dask]
    entrypoint: [dask]
    command:
      - worker
      - tcp://dask-scheduler:8786
      - --nthreads=1
      - --no-dashboard
      - --memory-limit
      - ${WXAUDIT_DASK_MEMORY:-8GB}
    environment:
      WXAUDIT_ANONYMOUS_SOURCES:
      WXAUDIT_CACHE_DIR:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_DEFAULT_REGION:
      AWS_ENDPOINT_URL:
    deploy:
      replicas: ${WXAUDIT_DASK_REPLICAS:-2}

volumes:
  data:
  postgres:
