apiVersion: v1
kind: ConfigMap
metadata: {{- include "sandlot.metadata" . | nindent 2 }}
data:
  sandlot.toml: | {{- include "sandlot.settings" . | trim | nindent 4 }}
