# docs/guides/containers.md shows how to install this chart.

# Required: the image that you built from scripts/Containerfile, with its tag.
image: ""
imagePullSecrets: []

# The settings that are no secrets, as variables such as BERGD_WAREHOUSE__LAKE__LOCATION. Each value
# is text, so quote "on", "true" and numbers.
env: {}

# Required: a Secret whose keys are further variables, such as BERGD_PRINCIPAL__ADMIN__CLIENT_SECRET.
secretName: ""

# sqlite keeps the catalog on a volume, for one pod. postgres takes BERGD_SERVER__DATABASE from the
# Secret, and allows any number of replicas.
database: sqlite
replicas: 1

# SQLite's volume. It must be a block device, and not a network file system.
volume:
  size: 8Gi
  storageClassName: ""

# An account that you have set up, such as one whose role reaches the bucket.
serviceAccountName: ""

resources:
  requests:
    cpu: 100m
    memory: 512Mi

# For certificates, and other files that the settings name.
extraVolumes: []
extraVolumeMounts: []

podAnnotations: {}
