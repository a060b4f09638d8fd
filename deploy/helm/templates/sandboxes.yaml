{{- if eq (include "sandlot.sandboxes" .) .Release.Namespace }}
{{- fail "sandboxes.namespace must not be the release's: the right to make Pods there would reach the server's Secrets and data" }}
{{- end }}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "sandlot.sandboxes" . | quote }}
  labels:
    {{- include "sandlot.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: {{ ternary "baseline" "restricted" (dig "sandbox" "allow_root" false .Values.settings) }}
  annotations:
    helm.sh/resource-policy: keep # it holds every sandbox's files
{{- end }}
