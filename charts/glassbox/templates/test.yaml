{{- /* Takes (list $ COMPONENT). A certificate is for a Service's name, and not for its address. */}}
{{- define "glassbox.testedHost" -}}
{{- $service := printf "%s-%s" (include "glassbox.name" (first .)) (last .) -}}
{{- if eq (include "glassbox.scheme" (first .)) "https" -}}
https://{{ $service }}.{{ (first .).Release.Namespace }}.svc
{{- else -}}
http://$({{ $service | upper | replace "-" "_" }}_SERVICE_HOST)
{{- end -}}
{{- end }}
# `helm test`: each Service leads to a server that is ready.
apiVersion: v1
kind: Pod
metadata:
  {{- include "glassbox.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    # A failed pod stays until the next attempt, for its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- /* Service links give the addresses, so the test needs no DNS. */}}
  {{- merge (dict "enableServiceLinks" true) (omit (include "glassbox.podSettings" . | fromYaml) "enableServiceLinks") | toYaml | nindent 2 }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - name: test
      {{- include "glassbox.containerSettings" . | nindent 6 }}
      command: [glassbox, ready]
      args:
        - {{ include "glassbox.testedHost" (list . "receiver") }}:4318
        {{- if and .Values.operator.api.tokenSecret.name (not .Values.trial.enabled) }}
        - {{ include "glassbox.testedHost" (list . "api") }}:8788
        {{- end }}
      resources: {{- toYaml .Values.migrations.resources | nindent 8 }}
      {{- if .Values.tls.caConfigMap }}
      env: {{- include "glassbox.authorityVariable" . | nindent 8 }}
      volumeMounts: {{- include "glassbox.authorityMount" . | nindent 8 }}
  volumes: {{- include "glassbox.authorityVolume" . | nindent 4 }}
      {{- end }}
