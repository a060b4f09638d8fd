apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sandlot.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
# All that the server may do, and only in the sandboxes' namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "sandlot.name" . }}
  namespace: {{ include "sandlot.sandboxes" . | quote }}
  labels: {{- include "sandlot.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, get, list, patch, watch] # patch removes a finalizer
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, delete, get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, delete, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list] # for why a Pod doesn't start
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get] # this one's UID, to notice a wrong cluster
  {{- if not (dig "kubernetes" "guest_image" "the chart's" .Values.settings) }}
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [create, get] # to send each Pod its guest
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "sandlot.name" . }}
  namespace: {{ include "sandlot.sandboxes" . | quote }}
  labels: {{- include "sandlot.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "sandlot.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "sandlot.name" . }}
    namespace: {{ .Release.Namespace | quote }}
