{{/* The arguments, variables and volumes that more than one component takes. */}}

{{/* Takes (list VARIABLE REFERENCE). A reference with no name sets nothing. */}}
{{- define "glassbox.secretVariable" -}}
{{- if (last .).name -}}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ quote (last .).name }}, key: {{ quote (last .).key }}}
{{- end -}}
{{- end }}

{{- define "glassbox.productionVariables" -}}
- name: RUST_LOG
  value: {{ quote .Values.logLevel }}
- name: GLASSBOX_LOG_FORMAT
  value: {{ .Values.logFormat }}
- name: DATAHUB_GMS_URL
  value: {{ quote .Values.datahub.url }}
- name: GLASSBOX_SIGNER_TRUST_POLICY_PATH
  value: /etc/glassbox/signers/policy.json
- name: GLASSBOX_RECEIPT_SIGNING_KEY_FILE
  value: /etc/glassbox/signing/key
{{ include "glassbox.authorityVariable" . }}
{{ include "glassbox.secretVariable" (list "DATAHUB_GMS_TOKEN" .Values.datahub.tokenSecret) }}
{{- end }}

{{/* Takes (list $ POLICY). Mount it as a directory: a subPath never sees an edit. */}}
{{- define "glassbox.trustVolume" -}}
{{- $existing := (get (first .).Values.trust (last .)).existingConfigMap -}}
- name: {{ last . }}
  configMap:
    name: {{ $existing.name | default (printf "%s-%s" (include "glassbox.name" (first .)) (last .)) | quote }}
    items:
      - key: {{ ternary "policy.json" $existing.key (empty $existing.name) | quote }}
        path: policy.json
{{- end }}

{{- define "glassbox.reconcilerArguments" -}}
- --namespace
- {{ quote .Release.Namespace }}
- --replay-namespace
- {{ include "glassbox.replayNamespace" . | quote }}
- --launcher-image
- {{ include "glassbox.image" . | quote }}
{{- end }}

{{/* The value store's volume source, or nothing if there is none. */}}
{{- define "glassbox.valueStore" -}}
{{- with .Values.valueStore -}}
{{- if .existingClaim -}}
persistentVolumeClaim: {claimName: {{ quote .existingClaim }}}
{{- else if .volume -}}
{{ toYaml .volume }}
{{- end -}}
{{- end -}}
{{- end }}

{{/* The Secret that stands in for a value store, or nothing if none is needed. */}}
{{- define "glassbox.valueSecret" -}}
{{- if not (or .Values.trial.enabled .Values.valueStore.s3.url (include "glassbox.valueStore" .)) -}}
{{ include "glassbox.name" . }}-values
{{- end -}}
{{- end }}

{{/* Variables and not arguments, so that commands run through `kubectl exec` have them too. */}}
{{- define "glassbox.recoveryVariables" -}}
{{- $secret := include "glassbox.valueSecret" . -}}
{{- $directory := and (include "glassbox.valueStore" .) "/var/lib/glassbox/values" -}}
{{- with or $directory .Values.valueStore.s3.url (and $secret (printf "secret://%s" $secret)) }}
- name: GLASSBOX_VALUE_STORE
  value: {{ quote . }}
{{- end }}
{{- with .Values.replay.allowedRepositories }}
- name: GLASSBOX_ALLOWED_REPOSITORIES
  value: {{ join "," . | quote }}
{{- end }}
{{ include "glassbox.secretVariable" (list "GLASSBOX_VALUE_DIGEST_KEY" .Values.valueStore.digestKeySecret) }}
{{- end }}

{{- define "glassbox.valueStoreEnvironment" -}}
envFrom: {{ with .Values.valueStore.s3.environmentSecret }}[{secretRef: {name: {{ quote . }}}}]{{ else }}[]{{ end }}
{{- end }}
