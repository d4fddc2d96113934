{{/* Keys, certificates and database roles. Each is mounted as a directory: a subPath never sees an edit. */}}

{{/* Takes (list $ PART). The part's own connection string, or else the owner's. */}}
{{- define "glassbox.dsnVariable" -}}
{{- $postgres := (first .).Values.postgres -}}
{{- $own := (get $postgres.roles (last .)).dsnSecret -}}
{{ include "glassbox.secretVariable" (list "GLASSBOX_STATE_POSTGRES_DSN" (ternary $postgres.dsnSecret $own (empty $own.name))) }}
{{- end }}

{{- define "glassbox.scheme" -}}
{{ if and .Values.tls.secretName (not .Values.trial.enabled) }}https{{ else }}http{{ end }}
{{- end }}

{{- define "glassbox.authorityVariable" -}}
{{- if .Values.tls.caConfigMap -}}
- {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/glassbox/ca"}
{{- end -}}
{{- end }}

{{- define "glassbox.authorityMount" -}}
{{- if .Values.tls.caConfigMap -}}
- {name: ca, mountPath: /etc/glassbox/ca, readOnly: true}
{{- end -}}
{{- end }}

{{- define "glassbox.authorityVolume" -}}
{{- with .Values.tls.caConfigMap -}}
- {name: ca, configMap: {name: {{ quote . }}}}
{{- end -}}
{{- end }}

{{/* The next three are for the receiver and the operator. */}}
{{- define "glassbox.accessArguments" -}}
{{- with .Values.signing.keyId }}
- --signing-key-id
- {{ quote . }}
{{- end }}
{{- if .Values.tls.secretName }}
- --tls-cert-file=/etc/glassbox/tls/tls.crt
- --tls-key-file=/etc/glassbox/tls/tls.key
{{- end }}
{{- end }}

{{- define "glassbox.accessMounts" -}}
- {name: signing, mountPath: /etc/glassbox/signing, readOnly: true}
{{- if .Values.tls.secretName }}
- {name: tls, mountPath: /etc/glassbox/tls, readOnly: true}
{{- end }}
{{ include "glassbox.authorityMount" . }}
{{- end }}

{{- define "glassbox.accessVolumes" -}}
- name: signing
  secret:
    secretName: {{ quote .Values.signing.keySecret.name }}
    items: [{key: {{ quote .Values.signing.keySecret.key }}, path: key}]
{{- with .Values.tls.secretName }}
- {name: tls, secret: {secretName: {{ quote . }}}}
{{- end }}
{{ include "glassbox.authorityVolume" . }}
{{- end }}
