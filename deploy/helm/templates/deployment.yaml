{{- $stateless := include "sandlot.stateless" . }}
{{- if and (gt (int .Values.replicas) 1) (not $stateless) }}
{{- fail "replicas share their state, so more than one needs database.secret, secretsKey.secret and settings.blobs.bucket" }}
{{- end }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty (dig "tls" "cert_file" "" .Values.settings)) }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "sandlot.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    type: {{ if $stateless }}RollingUpdate{{ else }}Recreate{{ end }}
  selector:
    matchLabels: {{- include "sandlot.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sandlot.labels" . | nindent 8 }}
      annotations: {{ merge (dict "checksum/settings" (include "sandlot.settings" . | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ include "sandlot.name" . }}
      enableServiceLinks: false
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: {{ include "sandlot.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/sandlot/sandlot.toml
            {{- if .Values.database.secret }}
            - --database=$(DATABASE_URL)
            {{- end }}
          env:
            # The data folder must be the server's own, and the top of a volume is root's.
            - name: SANDLOT_DATA
              value: /var/lib/sandlot/data
            {{- if .Values.database.secret }}
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: {{ quote .Values.database.secret }}
                  key: {{ quote .Values.database.key }}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports:
            - name: api
              containerPort: 7263
            {{- if .Values.database.secret }}
            - name: replicas
              containerPort: 7264
            {{- end }}
          # Before it listens, the server starts two Pods to try the NetworkPolicy, whose image may have to be pulled.
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 1
            failureThreshold: {{ add 120 (div (dig "kubernetes" "start_timeout_ms" 300000 .Values.settings) 1000) }}
          readinessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/sandlot}
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/sandlot, readOnly: true}
            {{- if .Values.secretsKey.secret }}
            - {name: key, mountPath: /etc/sandlot-key, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: data
          {{- if $stateless }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "sandlot.name" .) | quote }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        - name: settings
          configMap:
            name: {{ include "sandlot.name" . }}
        {{- if .Values.secretsKey.secret }}
        - name: key
          secret:
            secretName: {{ quote .Values.secretsKey.secret }}
            defaultMode: 288 # 0440
            items:
              - {key: {{ quote .Values.secretsKey.key }}, path: secrets.key}
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sandlot.selector" . | nindent 14 }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "sandlot.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "sandlot.selector" . | nindent 6 }}
{{- end }}
