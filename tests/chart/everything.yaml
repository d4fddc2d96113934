# Every option, on top of production.yaml.
image:
  repository: images.example/glassbox
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullSecrets: [pull]
datahub:
  uiUrl: https://datahub.example
  tokenSecret: {name: datahub}
changeLog:
  schemaRegistry:
    url: http://schemas:8081
    loginSecret: {name: schemas}
kafka:
  propertiesSecret: {name: kafka}
receiver:
  replicas: 2
operator:
  api:
    tokenSecret: {name: api}
  ownerWebhook:
    url: https://owners.example/hook
    signingSecret: {name: webhook}
valueStore:
  existingClaim: values
replay:
  namespace: sandbox
  pullSecrets: [first, second]
podAnnotations: {example.com/team: data}
podLabels: {team: data}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
