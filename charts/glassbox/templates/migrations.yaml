{{- if not .Values.trial.enabled }}
# Migrating twice changes nothing, which matters: Argo CD runs hooks on every sync.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "glassbox.metadata" (list . "migrate") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    # A failed Job stays until the next attempt, for its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata: {{- include "glassbox.podMetadata" (list . "migrate") | nindent 6 }}
    spec:
      {{- include "glassbox.podSettings" . | nindent 6 }}
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "glassbox.containerSettings" . | nindent 10 }}
          command:
            - glassbox
            - migrate
            {{- range $part, $role := .Values.postgres.roles }}
            {{- with $role.name }}
            - {{ printf "--%s-role=%s" $part . | quote }}
            {{- end }}
            {{- end }}
          env:
            - name: RUST_LOG
              value: {{ quote .Values.logLevel }}
            - name: GLASSBOX_LOG_FORMAT
              value: {{ .Values.logFormat }}
            {{- include "glassbox.secretVariable" (list "GLASSBOX_STATE_POSTGRES_DSN" .Values.postgres.dsnSecret) | nindent 12 }}
            {{- include "glassbox.authorityVariable" . | nindent 12 }}
          resources: {{- toYaml .Values.migrations.resources | nindent 12 }}
          {{- if .Values.tls.caConfigMap }}
          volumeMounts: {{- include "glassbox.authorityMount" . | nindent 12 }}
      volumes: {{- include "glassbox.authorityVolume" . | nindent 8 }}
          {{- end }}
{{- end }}
