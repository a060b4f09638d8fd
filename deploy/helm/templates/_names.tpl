{{- define "sandlot.name" -}}
{{ ternary .Release.Name (printf "%s-sandlot" .Release.Name) (contains "sandlot" .Release.Name) | trunc 53 | trimSuffix "-" }}
{{- end }}

{{- define "sandlot.sandboxes" -}}
{{ .Values.sandboxes.namespace | default (printf "%s-sandboxes" (include "sandlot.name" .)) }}
{{- end }}

{{- define "sandlot.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag }}
{{- end }}

{{- define "sandlot.selector" -}}
app.kubernetes.io/name: sandlot
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sandlot.labels" -}}
{{ include "sandlot.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* The metadata of an object in the release's namespace. */}}
{{- define "sandlot.metadata" -}}
name: {{ include "sandlot.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "sandlot.labels" . | nindent 2 }}
{{- end }}

{{/* Not empty if the data folder holds nothing that must last. */}}
{{- define "sandlot.stateless" -}}
{{ if and .Values.database.secret .Values.secretsKey.secret (or (dig "blobs" "bucket" "" .Values.settings) (dig "blobs" "folder" "" .Values.settings)) }}true{{ end }}
{{- end }}
