{{/* What ties a release's objects together. A selector cannot change, so there is no version. */}}
{{- define "bergd.labels" -}}
app.kubernetes.io/name: bergd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
