# The least that a production installation must set.
postgres:
  dsnSecret: {name: database}
datahub:
  url: http://datahub-gms:8080
kafka:
  bootstrapServers: kafka:9092
signing:
  keyId: receipts-1
  keySecret: {name: signing}
trust:
  signers:
    policy: '{"signers": []}'
  approvers:
    existingConfigMap: {name: approvers, key: keys.json}
receiver:
  tokenSecret: {name: otlp}
