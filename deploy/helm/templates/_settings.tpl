{{/* The server's settings, as TOML. */}}
{{- define "sandlot.settings" -}}
{{- range $key, $value := dict "listen" "service.port" "data" "persistence" "database" "database.secret" }}
  {{- if hasKey $.Values.settings $key }}{{ fail (printf "settings.%s is the chart's to set; see the value %s" $key $value) }}{{ end }}
{{- end }}
{{- if dig "kubernetes" "namespace" "" .Values.settings }}{{ fail "settings.kubernetes.namespace is the chart's to set; see the value sandboxes.namespace" }}{{ end }}
{{- $kubernetes := dict
  "namespace" (include "sandlot.sandboxes" .)
  "guest_image" (include "sandlot.image" .)
  "image_pull_secrets" .Values.image.pullSecrets
  "server_namespace" .Release.Namespace
  "server_labels" (include "sandlot.selector" . | fromYaml) }}
{{- $settings := dict "listen" ":7263" "driver" "kubernetes" "kubernetes" $kubernetes }}
{{- if .Values.database.secret }}{{ $_ := set $settings "cluster" (dict "listen" ":7264") }}{{ end }}
{{- if .Values.secretsKey.secret }}{{ $_ := set $settings "secrets" (dict "key_file" "/etc/sandlot-key/secrets.key") }}{{ end }}
{{- $settings = mergeOverwrite $settings (deepCopy .Values.settings) }}
{{- range $key, $value := $settings }}
{{- if not (or (kindIs "map" $value) (kindIs "invalid" $value)) }}
{{ toJson $key }} = {{ include "sandlot.toml" $value }}
{{- end }}
{{- end }}
{{- range $table, $keys := $settings }}
{{- if kindIs "map" $keys }}

[{{ toJson $table }}]
{{- range $key, $value := $keys }}
{{- if not (kindIs "invalid" $value) }}
{{ toJson $key }} = {{ include "sandlot.toml" $value }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* One value, on one line. Some versions of Helm's own toToml write a whole number as 1.0, which the server refuses. */}}
{{- define "sandlot.toml" -}}
{{- $parts := list }}
{{- if kindIs "map" . }}
  {{- range $key, $value := . }}{{ $parts = append $parts (printf "%s = %s" (toJson $key) (include "sandlot.toml" $value)) }}{{ end }}
  {{- printf "{%s}" (join ", " $parts) }}
{{- else if kindIs "slice" . }}
  {{- range . }}{{ $parts = append $parts (include "sandlot.toml" .) }}{{ end }}
  {{- printf "[%s]" (join ", " $parts) }}
{{- else }}
  {{- toJson . }}
{{- end }}
{{- end }}
