{{- $variable := include "glassbox.name" . | upper | replace "-" "_" }}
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
        - http://$({{ $variable }}_RECEIVER_SERVICE_HOST):4318
        {{- if and .Values.operator.api.tokenSecret.name (not .Values.trial.enabled) }}
        - http://$({{ $variable }}_API_SERVICE_HOST):8788
        {{- end }}
      resources: {{- toYaml .Values.migrations.resources | nindent 8 }}
