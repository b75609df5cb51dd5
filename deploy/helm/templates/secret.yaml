{{- $database := .Values.database }}
{{- $key := .Values.secretKey }}
{{- if eq (empty $database.existingSecret) (empty $database.url) }}
{{- fail "Set one of database.existingSecret and database.url." }}
{{- end }}
{{- if eq (empty $key.existingSecret) (empty $key.value) }}
{{- fail "Set one of secretKey.existingSecret and secretKey.value. `openssl rand -hex 32` makes a key." }}
{{- end }}
{{- /* These two are not in the schema, whose refusals print the value. */}}
{{- if not (regexMatch "^(postgres(ql)?://.+)?$" $database.url) }}
{{- fail "database.url is like postgres://USER:PASSWORD@HOST/DATABASE." }}
{{- end }}
{{- if not (regexMatch "^([0-9a-fA-F]{64}(,[0-9a-fA-F]{64})*)?$" $key.value) }}
{{- fail "secretKey.value is 64 hex digits, or several such keys with commas." }}
{{- end }}
{{- if or $database.url $key.value }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "leasehold.name" . }}-secrets
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
  annotations:
    # The database outlives the release, and no server starts on it without its key.
    helm.sh/resource-policy: keep
data:
  {{- with $database.url }}
  {{ $database.existingSecretKey }}: {{ b64enc . | quote }}
  {{- end }}
  {{- with $key.value }}
  {{ $key.existingSecretKey }}: {{ b64enc . | quote }}
  {{- end }}
{{- end }}
