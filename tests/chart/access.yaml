# TLS, database roles, ingestion keys and limits, on top of production.yaml.
tls: {secretName: certificate, caConfigMap: authorities}
postgres:
  roles:
    receiver: {name: ingest, dsnSecret: {name: roles}}
    operator: {name: control, dsnSecret: {name: roles}}
    forensics: {name: reader, dsnSecret: {name: roles}}
signing: {keyId: ""}
receiver:
  tokenSecret: {name: ""}
  keysConfigMap: {name: teams}
  limits: {max-memory-bytes: 536870912}
