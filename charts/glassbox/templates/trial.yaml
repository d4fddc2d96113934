{{- if .Values.trial.enabled }}
{{- $valueStore := include "glassbox.valueStore" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "glassbox.metadata" (list . "trial") | nindent 2 }}
spec:
  # Two pods must never share the SQLite file.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "glassbox.selector" (list . "trial") | nindent 6 }}
  template:
    metadata: {{- include "glassbox.podMetadata" (list . "trial") | nindent 6 }}
    spec:
      {{- include "glassbox.podSettings" . | nindent 6 }}
      serviceAccountName: {{ include "glassbox.name" . }}-operator
      containers:
        - name: trial
          {{- include "glassbox.containerSettings" . | nindent 10 }}
          command: [glassbox, trial]
          args:
            - --data-dir
            - /data
            {{- include "glassbox.reconcilerArguments" . | nindent 12 }}
            {{- if .Values.config }}
            - --config
            - /etc/glassbox/config/config.yaml
            {{- end }}
          {{- include "glassbox.valueStoreEnvironment" . | nindent 10 }}
          env:
            - name: RUST_LOG
              value: {{ quote .Values.logLevel }}
            - name: GLASSBOX_LOG_FORMAT
              value: {{ .Values.logFormat }}
            # For commands run through `kubectl exec`.
            - name: GLASSBOX_DATA_DIR
              value: /data
            {{- include "glassbox.recoveryVariables" . | trim | nindent 12 }}
          ports:
            - {name: otlp-http, containerPort: 4318}
            - {name: otlp-grpc, containerPort: 4317}
          {{- include "glassbox.probes" (list "otlp-http" "http") | nindent 10 }}
          resources: {{- toYaml .Values.trial.resources | nindent 12 }}
          volumeMounts:
            {{- if .Values.config }}
            - {name: config, mountPath: /etc/glassbox/config, readOnly: true}
            {{- end }}
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /data}
            {{- if $valueStore }}
            - {name: values, mountPath: /var/lib/glassbox/values}
            {{- end }}
      volumes:
        {{- if .Values.config }}
        - name: config
          configMap: {name: {{ include "glassbox.name" . }}-config}
        {{- end }}
        - name: tmp
          emptyDir: {}
        - name: data
          {{- with .Values.trial.existingClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with $valueStore }}
        - name: values
          {{- . | nindent 10 }}
        {{- end }}
{{- end }}
