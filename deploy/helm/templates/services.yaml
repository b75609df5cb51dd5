apiVersion: v1
kind: Service
metadata:
  name: {{ include "leasehold.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
    app.kubernetes.io/component: dashboard
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "leasehold.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http, protocol: TCP}
{{- if .Values.webhook.enabled }}
{{- $service := .Values.webhook.service }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "leasehold.name" . }}-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
    app.kubernetes.io/component: webhook
  {{- with $service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  {{- with $service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{- toYaml . | nindent 4 }}
  {{- end }}
  selector: {{- include "leasehold.selector" . | nindent 4 }}
  ports:
    - {name: https, port: {{ $service.port }}, targetPort: webhook, protocol: TCP}
{{- end }}
