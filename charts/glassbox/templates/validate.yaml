{{- /* Renders nothing. Checks what the schema cannot say clearly, and reports it all at once. */ -}}
{{- $problems := list -}}

{{- if eq (include "glassbox.replayNamespace" .) .Release.Namespace -}}
  {{- $problems = append $problems "replay.namespace must differ from the release's, which holds the signing key" -}}
{{- end -}}
{{- if lt 1 (len (compact (list .Values.valueStore.existingClaim .Values.valueStore.volume .Values.valueStore.s3.url))) -}}
  {{- $problems = append $problems "set at most one of valueStore.existingClaim, valueStore.volume and valueStore.s3.url" -}}
{{- end -}}

{{- if not .Values.trial.enabled -}}
  {{- $required := list
    (list .Values.postgres.dsnSecret.name "postgres.dsnSecret.name" "the Secret with PostgreSQL's connection string")
    (list .Values.datahub.url "datahub.url" "the address of DataHub's metadata service")
    (list .Values.signing.keySecret.name "signing.keySecret.name" "the Secret with the key that signs receipts")
    (list (or .Values.receiver.tokenSecret.name .Values.receiver.keysConfigMap.name) "receiver.tokenSecret.name or receiver.keysConfigMap.name" "the token, or the keys, that agents send")
  -}}
  {{- range $required -}}
    {{- if not (first .) -}}
      {{- $problems = append $problems (printf "%s is required: %s" (index . 1) (last .)) -}}
    {{- end -}}
  {{- end -}}

  {{- if ne 1 (len (compact (list .Values.kafka.bootstrapServers .Values.pgQueue.dsnSecret.name .Values.actions.tokenSecret.name))) -}}
    {{- $problems = append $problems "set exactly one of kafka.bootstrapServers, pgQueue.dsnSecret.name and actions.tokenSecret.name: how DataHub's changes arrive" -}}
  {{- end -}}
  {{- if and .Values.changeLog.schemaRegistry.loginSecret.name (not .Values.changeLog.schemaRegistry.url) -}}
    {{- $problems = append $problems "changeLog.schemaRegistry.loginSecret needs changeLog.schemaRegistry.url" -}}
  {{- end -}}

  {{- range $part, $role := .Values.postgres.roles -}}
    {{- if ne (empty $role.name) (empty $role.dsnSecret.name) -}}
      {{- $problems = append $problems (printf "set both postgres.roles.%s.name and postgres.roles.%s.dsnSecret.name, or neither" $part $part) -}}
    {{- end -}}
  {{- end -}}

  {{- range $name, $trust := .Values.trust -}}
    {{- if eq (empty $trust.policy) (empty $trust.existingConfigMap.name) -}}
      {{- $problems = append $problems (printf "set exactly one of trust.%s.policy (with --set-file) and trust.%s.existingConfigMap.name" $name $name) -}}
    {{- else if and $trust.policy (hasKey (fromJson $trust.policy) "Error") -}}
      {{- $problems = append $problems (printf "trust.%s.policy is not a JSON object: pass the file with --set-file" $name) -}}
    {{- end -}}
  {{- end -}}

  {{- with .Values.operator.ownerWebhook -}}
    {{- if ne (empty .url) (empty .signingSecret.name) -}}
      {{- $problems = append $problems "set both operator.ownerWebhook.url and operator.ownerWebhook.signingSecret.name, or neither" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- with $problems -}}
  {{- $hint := ternary "" "\n\nTo try GlassBox with no database, catalog or keys, set trial.enabled=true." $.Values.trial.enabled -}}
  {{- fail (printf "GlassBox cannot be installed with these values:\n\n  - %s%s" (join "\n  - " .) $hint) -}}
{{- end -}}
