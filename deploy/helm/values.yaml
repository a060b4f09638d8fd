# See docs/kubernetes.md.

# The image that deploy/Dockerfile builds, where your nodes can pull it. It also brings the guest to each sandbox.
image:
  repository: sandlot
  tag: latest
  pullPolicy: IfNotPresent
  # Names of Secrets, which must be in both the release's namespace and the sandboxes'.
  pullSecrets: []

# More than one needs database.secret, secretsKey.secret and settings.blobs.bucket.
replicas: 1

# Any of sandlot.toml's, over those that the chart derives. They go into a ConfigMap, so put no password here.
settings: {}
#  kubernetes:
#    image: python:3.13
#    runtime_class: gvisor
#  blobs:
#    bucket: sandlot

sandboxes:
  # Defaults to the release's full name and "-sandboxes". Keep nothing else in it: whoever makes Pods can read its Secrets.
  namespace: ""
  # The chart labels it with the restricted Pod Security Standard, or the baseline one if settings.sandbox.allow_root is set.
  createNamespace: true

# A Secret with a postgres:// URL. Without one, the records are in SQLite, in the data folder.
database:
  secret: ""
  key: url

# A Secret with the key that encrypts secrets: openssl rand -hex 32. Without one, the key is in the data folder.
secretsKey:
  secret: ""
  key: secrets.key

# The claim for the data folder. There is none if the database, the key and the blobs are all elsewhere.
persistence:
  size: 20Gi
  storageClass: ""
  existingClaim: ""

service:
  type: ClusterIP
  port: 7263
  annotations: {}

# For previews, add "*.DOMAIN" to the hosts, and set settings.previews.
ingress:
  hosts: []
  className: ""
  tlsSecret: ""
  annotations: {}

serviceAccount:
  annotations: {}

# The rest is for the server's own Pods, in Kubernetes' form.
env: []
# Such as a secretRef with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
envFrom: []
volumes: []
volumeMounts: []
resources:
  requests:
    cpu: 100m
    memory: 256Mi
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
