{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "leasehold.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "leasehold.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .Values.networkPolicy.dashboardFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if .Values.webhook.enabled }}
    - ports: [{port: 8443, protocol: TCP}]
      {{- with .Values.networkPolicy.webhookFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
    {{- if .Values.gateway.enabled }}
    - ports: [{port: 6443, protocol: TCP}]
      {{- with .Values.networkPolicy.gatewayFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
