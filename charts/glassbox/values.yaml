# Either set trial.enabled, or set everything marked "Required". No value here is ever a secret:
# each `...Secret` names a key of a Secret that already exists in the release's namespace.

image:
  repository: glassbox
  # Defaults to the chart's appVersion.
  tag: ""
  # Wins over the tag. Set it in production: replay pods take their launcher from this image.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of pull Secrets in the release's namespace.
  pullSecrets: []

crds:
  # Install and upgrade the CRDs. Uninstalling keeps them, and so every object of theirs.
  enabled: true

# What telemetry cannot say: databases, tool effects, declared reads and version pins. The keys are
# in docs/configuration.md; check them first with `glassbox compile --config`.
config: {}

# One pod with SQLite, an embedded catalog and generated keys, in place of the receiver, the
# operator and the migrations. It reads nothing from `postgres` down to `migrations`.
trial:
  enabled: false
  # A PersistentVolumeClaim for its data. Without one, receipts and keys go with the pod.
  existingClaim: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

postgres:
  # Required. The connection string of the state database's owner. Add ?sslmode=verify-full for TLS.
  dsnSecret: {name: "", key: dsn}
  # Roles that you have made, each with its connection string. The migration grants each only what
  # its part needs. Without one the API connects as the operator, and the others as the owner.
  roles:
    receiver: {name: "", dsnSecret: {name: "", key: receiver-dsn}}
    operator: {name: "", dsnSecret: {name: "", key: operator-dsn}}
    forensics: {name: "", dsnSecret: {name: "", key: forensics-dsn}}

tls:
  # A kubernetes.io/tls Secret for OTLP, the API and the intake. A renewal needs no restart.
  # Make it valid for each <service>.<namespace>.svc, and tell any Ingress that its backends speak HTTPS.
  secretName: ""
  # A ConfigMap of PEM certificate authorities to trust, besides the public ones, for PostgreSQL,
  # DataHub and all else over HTTPS. It is mounted at /etc/glassbox/ca, where Kafka's settings can name it.
  caConfigMap: ""

datahub:
  # Required. DataHub's metadata service, such as http://datahub-gms:8080.
  url: ""
  # Where people open DataHub, for the console to link to.
  uiUrl: ""
  tokenSecret: {name: "", key: token}

# DataHub's changes arrive in one of three ways. Required: set exactly one of
# kafka.bootstrapServers, pgQueue.dsnSecret.name and actions.tokenSecret.name.
kafka:
  # The brokers that carry DataHub's change log: host:port, separated by commas.
  bootstrapServers: ""
  # librdkafka settings, one key=value a line. The whole Secret is mounted at
  # /etc/glassbox/kafka, so the settings can name certificates held under its other keys.
  propertiesSecret: {name: "", key: kafka.properties}

pgQueue:
  # The connection string of the database that holds DataHub's queue.
  dsnSecret: {name: "", key: dsn}
  schema: queue
  tablePrefix: metadata_queue

actions:
  # The token that the DataHub Actions plugin sends, to port 8789 of the Service <name>-intake.
  tokenSecret: {name: "", key: token}

# What is read from Kafka or pgQueue.
changeLog:
  # Names this installation's position in the change log.
  pipelineName: glassbox
  versionedTopic: MetadataChangeLog_Versioned_v1
  timeseriesTopic: MetadataChangeLog_Timeseries_v1
  schemaRegistry:
    # Defaults to the registry built into DataHub.
    url: ""
    # user:password, for a registry with basic authentication.
    loginSecret: {name: "", key: login}

signing:
  # Required. The key that signs receipts. Replacing it in the Secret needs no restart.
  keySecret: {name: "", key: signing-key}
  # Insists on the key with this id in the signers' trust policy, so that a rotation needs an upgrade.
  keyId: ""

# Trust policies hold only public keys. Each is required, either inline as JSON text
# (--set-file trust.signers.policy=FILE) or in a ConfigMap of yours. Edits need no restart.
trust:
  # Whose receipts are believed.
  signers:
    policy: ""
    existingConfigMap: {name: "", key: policy.json}
  # Who may approve a replay.
  approvers:
    policy: ""
    existingConfigMap: {name: "", key: policy.json}

receiver:
  replicas: 2
  # Required, either or both: one bearer token for all agents, and a ConfigMap with the list that
  # `glassbox keys ingestion` writes. Edits to the list need no restart.
  tokenSecret: {name: "", key: token}
  keysConfigMap: {name: "", key: keys.json}
  # Limits by the names of their flags, such as {max-requests-per-second: 5000}. See docs/receiver.md.
  limits: {}
  # Recorded in receipts.
  environment: PROD
  outputKind: agent-decision
  outputMimeType: application/json
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

operator:
  # One of them leads, and all share the work. A volume for the value store must suit them all.
  replicas: 2
  # Such as the one that gives it a cloud role for the value store.
  serviceAccountAnnotations: {}
  api:
    # With a token, the console, the API and MCP get a Service. Without, they stay on loopback,
    # where `kubectl glassbox` still reaches them.
    tokenSecret: {name: "", key: token}
  # Where owners are told of a campaign, and the secret that signs each notice. Both or neither.
  ownerWebhook:
    url: ""
    signingSecret: {name: "", key: secret}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}

# Lets a drain take only one receiver, and one operator, at a time.
disruptionBudget:
  enabled: true

# Closes the receiver and the operator but for the ports that they serve.
networkPolicy:
  enabled: true
  # NetworkPolicy peers, such as [{namespaceSelector: {matchLabels: {team: agents}}}]. None means anyone.
  # Who may send spans, and read the receiver's metrics.
  receiverFrom: []
  # Who may reach the API, the intake and the operator's metrics.
  operatorFrom: []
  # NetworkPolicy egress rules. None means anywhere. List DNS, PostgreSQL, DataHub, the change log,
  # the value store and the API server.
  egress: []

# Made if either host is set.
ingress:
  className: ""
  annotations: {}
  # For OTLP over HTTP. Only /v1/traces is exposed.
  receiverHost: ""
  # For the console and the API. It needs operator.api.tokenSecret.
  apiHost: ""
  # A TLS Secret that covers the hosts. Without one, tokens travel in the clear.
  tlsSecret: ""

migrations:
  resources:
    requests: {cpu: 50m, memory: 32Mi}
    limits: {memory: 256Mi}

# The raw values that agents write and replays read. Set at most one of existingClaim, volume and
# s3.url. With none, the values that a plan is given and the new outputs are kept in the Secret
# <release>-values, which holds 1 MiB; the trial uses /data/values.
valueStore:
  existingClaim: ""
  # Any volume source, such as {nfs: {server: files, path: /values}}.
  volume: {}
  s3:
    # s3://BUCKET/PREFIX
    url: ""
    # A Secret of AWS_* variables: AWS_REGION, AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and so on.
    environmentSecret: ""
  # The key, if the agents' digests are keyed.
  digestKeySecret: {name: "", key: key}

replay:
  # The repositories that replay images may come from, each with those beneath it, such as
  # registry.example.com/agents. With none, only fresh runs can be adopted.
  allowedRepositories: []
  # Created and locked down by the chart. Defaults to <release namespace>-replay.
  namespace: ""
  # Names of pull Secrets in that namespace. Put no other Secret there: whoever can create a pod
  # in a namespace can read all of its Secrets.
  pullSecrets: []

# The first two need the Prometheus Operator's CRDs. `labels` are those by which your Prometheus, or
# Grafana's sidecar, finds each object.
monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    # For scraping a receiver that serves TLS: its ca and serverName.
    tlsConfig: {}
  alerts:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    # Defaults to {grafana_dashboard: "1"}.
    labels: {}

# The rest applies to every pod of the release, but not to replay pods.

# A RUST_LOG filter.
logLevel: info
# text, or json for one object a line.
logFormat: text
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Or each start would walk the whole value store.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {}
