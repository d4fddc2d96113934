{{- /* Templated, because Helm never upgrades what is in a chart's crds/ directory. */ -}}
{{- if .Values.crds.enabled }}
{{- $documents := .Files.Get "files/crds.yaml" | required "files/crds.yaml is missing. Run: make crds" }}
{{- $additions := dict
  "annotations" (dict "helm.sh/resource-policy" "keep")
  "labels" (include "glassbox.labels" (list . "crds") | fromYaml)
}}
{{- range regexSplit "(?m)^---$" $documents -1 }}
{{- with fromYaml . }}
---
{{ merge . (dict "metadata" $additions) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
