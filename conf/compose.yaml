# bergd with a SeaweedFS as its store, both reachable from this machine only.
# docs/guides/containers.md says how to start it.

name: bergd

services:
  bergd:
    build:
      context: ..
      dockerfile: scripts/Containerfile
    environment:
      BERGD_WAREHOUSE__ANALYTICS__LOCATION: s3://analytics
      BERGD_WAREHOUSE__ANALYTICS__ENDPOINT: http://store:8333
      BERGD_WAREHOUSE__ANALYTICS__PUBLIC_ENDPOINT: http://127.0.0.1:8333
      BERGD_WAREHOUSE__ANALYTICS__ACCESS_KEY: bergd
      BERGD_WAREHOUSE__ANALYTICS__SECRET_KEY: ${STORE_SECRET:?set it to a random text}
      BERGD_WAREHOUSE__ANALYTICS__FLAVOR: seaweedfs
      BERGD_WAREHOUSE__ANALYTICS__CREATE_BUCKET: "true"
      BERGD_WAREHOUSE__ANALYTICS__VENDING: sts
      BERGD_WAREHOUSE__ANALYTICS__MAINTENANCE: "on"
      BERGD_PRINCIPAL__ADMIN__CLIENT_ID: admin
      BERGD_PRINCIPAL__ADMIN__CLIENT_SECRET: ${ADMIN_SECRET:?set it to a random text}
      BERGD_PRINCIPAL__ADMIN__ADMIN: "*"
    ports:
      - 127.0.0.1:8181:8181
    volumes:
      - catalog:/var/lib/bergd
    tmpfs:
      - /tmp
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8181/readyz")
      interval: 10s
      start_period: 30s
    # Longer than request_timeout, so that the requests under way can end.
    stop_grace_period: 40s
    restart: unless-stopped
    depends_on:
      store:
        condition: service_healthy

  store:
    image: chrislusf/seaweedfs:4.18
    # Only its S3 port checks keys, so its other parts stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.peers=none
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: bergd
      AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:?set it to a random text}
    ports:
      - 127.0.0.1:8333:8333
    volumes:
      - store:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

volumes:
  catalog:
  store:
