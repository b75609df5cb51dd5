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
{{- range $component := list "webhook" "gateway" }}
{{- $listener := get $.Values $component }}
{{- if $listener.enabled }}
{{- $service := $listener.service }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "leasehold.name" $ }}-{{ $component }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
  {{- with $service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  {{- with $service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{- toYaml . | nindent 4 }}
  {{- end }}
  selector: {{- include "leasehold.selector" $ | nindent 4 }}
  ports:
    - {name: https, port: {{ $service.port }}, targetPort: {{ $component }}, protocol: TCP}
{{- end }}
{{- end }}
