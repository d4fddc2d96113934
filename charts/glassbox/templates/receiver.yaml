{{- if not .Values.trial.enabled }}
{{- $keys := .Values.receiver.keysConfigMap }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "glassbox.metadata" (list . "receiver") | nindent 2 }}
spec:
  replicas: {{ .Values.receiver.replicas }}
  {{- include "glassbox.rollout" . | nindent 2 }}
  selector:
    matchLabels: {{- include "glassbox.selector" (list . "receiver") | nindent 6 }}
  template:
    metadata: {{- include "glassbox.podMetadata" (list . "receiver") | nindent 6 }}
    spec:
      {{- include "glassbox.podSettings" . | nindent 6 }}
      {{- include "glassbox.spread" (list . "receiver") | nindent 6 }}
      # It parses what agents send, and has no business with Kubernetes.
      automountServiceAccountToken: false
      containers:
        - name: receiver
          {{- include "glassbox.containerSettings" . | nindent 10 }}
          command: [glassbox-otlp-receiver, serve]
          args:
            - --bind
            - 0.0.0.0
            - --port
            - "4318"
            {{- include "glassbox.accessArguments" . | trim | nindent 12 }}
            - --environment
            - {{ quote .Values.receiver.environment }}
            - --output-kind
            - {{ quote .Values.receiver.outputKind }}
            - --output-mime-type
            - {{ quote .Values.receiver.outputMimeType }}
            {{- if .Values.config }}
            - --config
            - /etc/glassbox/config/config.yaml
            {{- end }}
            {{- if $keys.name }}
            - --ingestion-keys=/etc/glassbox/ingestion/keys.json
            {{- end }}
            {{- range $flag, $limit := .Values.receiver.limits }}
            - --{{ $flag }}={{ int64 $limit }}
            {{- end }}
          env:
            {{- include "glassbox.productionVariables" . | trim | nindent 12 }}
            {{- include "glassbox.dsnVariable" (list . "receiver") | nindent 12 }}
            {{- include "glassbox.secretVariable" (list "GLASSBOX_OTLP_BEARER_TOKEN" .Values.receiver.tokenSecret) | nindent 12 }}
          ports:
            - {name: otlp-http, containerPort: 4318}
            - {name: otlp-grpc, containerPort: 4317}
          {{- include "glassbox.probes" (list "otlp-http" (include "glassbox.scheme" .)) | nindent 10 }}
          {{- include "glassbox.drain" . | nindent 10 }}
          resources: {{- toYaml .Values.receiver.resources | nindent 12 }}
          volumeMounts:
            {{- if .Values.config }}
            - {name: config, mountPath: /etc/glassbox/config, readOnly: true}
            {{- end }}
            - {name: signers, mountPath: /etc/glassbox/signers, readOnly: true}
            {{- include "glassbox.accessMounts" . | trim | nindent 12 }}
            {{- if $keys.name }}
            - {name: ingestion, mountPath: /etc/glassbox/ingestion, readOnly: true}
            {{- end }}
      volumes:
        {{- if $keys.name }}
        - name: ingestion
          configMap: {name: {{ quote $keys.name }}, items: [{key: {{ quote $keys.key }}, path: keys.json}]}
        {{- end }}
        {{- if .Values.config }}
        - name: config
          configMap: {name: {{ include "glassbox.name" . }}-config}
        {{- end }}
        {{- include "glassbox.trustVolume" (list . "signers") | nindent 8 }}
        {{- include "glassbox.accessVolumes" . | trim | nindent 8 }}
{{- end }}
