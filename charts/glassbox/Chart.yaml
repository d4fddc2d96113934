apiVersion: v2
name: glassbox
description: Product recall for AI decisions
type: application
version: 0.2.0
appVersion: 0.2.0
# The resources' validation rules need CEL.
kubeVersion: ">=1.29.0-0"
keywords: [agents, datahub, lineage, opentelemetry, provenance]
annotations:
  artifacthub.io/license: Apache-2.0
  artifacthub.io/operator: "true"
