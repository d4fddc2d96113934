{{- if not .Values.trial.enabled }}
{{- $kafka := .Values.kafka }}
{{- $webhook := .Values.operator.ownerWebhook }}
{{- $apiToken := .Values.operator.api.tokenSecret }}
{{- $valueStore := include "glassbox.valueStore" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "glassbox.metadata" (list . "operator") | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  {{- include "glassbox.rollout" . | nindent 2 }}
  selector:
    matchLabels: {{- include "glassbox.selector" (list . "operator") | nindent 6 }}
  template:
    metadata: {{- include "glassbox.podMetadata" (list . "operator") | nindent 6 }}
    spec:
      {{- include "glassbox.podSettings" . | nindent 6 }}
      {{- include "glassbox.spread" (list . "operator") | nindent 6 }}
      serviceAccountName: {{ include "glassbox.name" . }}-operator
      containers:
        - name: operator
          {{- include "glassbox.containerSettings" . | nindent 10 }}
          command: [glassbox-operator]
          args:
            - --bind
            - 0.0.0.0
            - --port
            - "8081"
            {{- include "glassbox.reconcilerArguments" . | nindent 12 }}
            {{- range .Values.replay.pullSecrets }}
            - --replay-pull-secret
            - {{ quote . }}
            {{- end }}
            {{- include "glassbox.accessArguments" . | trim | nindent 12 }}
            {{- include "glassbox.changeLogArguments" . | trim | nindent 12 }}
            {{- with $webhook.url }}
            - --owner-webhook-url
            - {{ quote . }}
            {{- end }}
            - --api-bind
            - {{ if $apiToken.name }}0.0.0.0{{ else }}127.0.0.1{{ end }}
            - --api-port
            - "8788"
          {{- include "glassbox.valueStoreEnvironment" . | nindent 10 }}
          env:
            {{- include "glassbox.productionVariables" . | trim | nindent 12 }}
            {{- include "glassbox.dsnVariable" (list . "operator") | nindent 12 }}
            {{- include "glassbox.secretVariable" (list "GLASSBOX_FORENSICS_POSTGRES_DSN" .Values.postgres.roles.forensics.dsnSecret) | nindent 12 }}
            {{- include "glassbox.changeLogVariables" . | trim | nindent 12 }}
            - name: GLASSBOX_REPLICA
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- with .Values.datahub.uiUrl }}
            - name: DATAHUB_UI_URL
              value: {{ quote . }}
            {{- end }}
            - name: GLASSBOX_APPROVER_TRUST_POLICY_PATH
              value: /etc/glassbox/approvers/policy.json
            {{- include "glassbox.recoveryVariables" . | trim | nindent 12 }}
            {{- if $webhook.url }}
            {{- include "glassbox.secretVariable" (list "GLASSBOX_OWNER_WEBHOOK_SECRET" $webhook.signingSecret) | nindent 12 }}
            {{- end }}
            {{- if $apiToken.name }}
            {{- include "glassbox.secretVariable" (list "GLASSBOX_API_TOKEN" $apiToken) | nindent 12 }}
            {{- end }}
          ports:
            - {name: health, containerPort: 8081}
            {{- if $apiToken.name }}
            - {name: api, containerPort: 8788}
            {{- end }}
            {{- if .Values.actions.tokenSecret.name }}
            - {name: intake, containerPort: 8789}
            {{- end }}
          {{- include "glassbox.probes" (list "health" "http") | nindent 10 }}
          {{- include "glassbox.drain" . | nindent 10 }}
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: signers, mountPath: /etc/glassbox/signers, readOnly: true}
            {{- include "glassbox.accessMounts" . | trim | nindent 12 }}
            - {name: approvers, mountPath: /etc/glassbox/approvers, readOnly: true}
            {{- if $kafka.propertiesSecret.name }}
            - {name: kafka, mountPath: /etc/glassbox/kafka, readOnly: true}
            {{- end }}
            {{- if $valueStore }}
            - {name: values, mountPath: /var/lib/glassbox/values}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        {{- include "glassbox.trustVolume" (list . "signers") | nindent 8 }}
        {{- include "glassbox.accessVolumes" . | trim | nindent 8 }}
        {{- include "glassbox.trustVolume" (list . "approvers") | nindent 8 }}
        {{- with $kafka.propertiesSecret.name }}
        - name: kafka
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- with $valueStore }}
        - name: values
          {{- . | nindent 10 }}
        {{- end }}
{{- end }}
