{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: {{ include "leasehold.apiVersion" (list . "policy" "PodDisruptionBudget") }}
kind: PodDisruptionBudget
metadata:
  name: {{ include "leasehold.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "leasehold.selector" . | nindent 6 }}
{{- end }}
