{{/* How the operator takes in DataHub's changes. validate.yaml sees to it that there is one way. */}}

{{- define "glassbox.changeLogArguments" -}}
{{- if .Values.actions.tokenSecret.name }}
- --actions-listen
- 0.0.0.0:8789
{{- else }}
{{- if .Values.pgQueue.dsnSecret.name }}
- --pgqueue
- --pgqueue-schema
- {{ quote .Values.pgQueue.schema }}
- --pgqueue-table-prefix
- {{ quote .Values.pgQueue.tablePrefix }}
{{- else }}
- --kafka-bootstrap-servers
- {{ quote .Values.kafka.bootstrapServers }}
{{- if .Values.kafka.propertiesSecret.name }}
- --kafka-properties
- /etc/glassbox/kafka/{{ .Values.kafka.propertiesSecret.key }}
{{- end }}
{{- end }}
- --pipeline-name
- {{ quote .Values.changeLog.pipelineName }}
- --versioned-topic
- {{ quote .Values.changeLog.versionedTopic }}
- --timeseries-topic
- {{ quote .Values.changeLog.timeseriesTopic }}
{{- with .Values.changeLog.schemaRegistry.url }}
- --schema-registry-url
- {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "glassbox.changeLogVariables" -}}
{{ include "glassbox.secretVariable" (list "GLASSBOX_INTAKE_TOKEN" .Values.actions.tokenSecret) }}
{{ include "glassbox.secretVariable" (list "GLASSBOX_PGQUEUE_DSN" .Values.pgQueue.dsnSecret) }}
{{ include "glassbox.secretVariable" (list "GLASSBOX_SCHEMA_REGISTRY_LOGIN" .Values.changeLog.schemaRegistry.loginSecret) }}
{{- end }}
