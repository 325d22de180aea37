# See docs/deployment.md. Kafka and Redis are yours to bring.

image:
  # Required: where you pushed the image of deploy/Dockerfile.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: host:port, or several with commas between.
kafka: ""
# Required, unless it is among secret.settings: redis://host:6379/0, of one server or of any node of a cluster.
redis: ""

log:
  level: info
  format: json

# The text of burstwatch.toml. It goes into a ConfigMap, so write secrets as ${file:/secrets/KEY}.
config: ""

secret:
  # A Secret that you made. Its keys become the files /secrets/KEY.
  name: ""
  # Those of its keys that are named after a setting, such as token, kafka_password or notify_to.
  settings: []

# Further variables, as in a container's `env`.
env: []

worker:
  # Those beyond the setting `partitions` stand by.
  replicas: 2
  # Recreate, for an upgrade that changes the stored format.
  strategy: RollingUpdate
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 1536Mi}

# Polls the `sources` of `config`.
ingest:
  enabled: false
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {memory: 512Mi}

serviceAccount:
  # Such as eks.amazonaws.com/role-arn, for MSK.
  annotations: {}

# For the Prometheus Operator. It sends the token, if that is among secret.settings.
podMonitor:
  enabled: false
  labels: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
# Set the ids to null where the platform chooses them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
