{{- if .Values.ingress.enabled }}
{{- $name := include "leasehold.name" . }}
{{- $host := required "Set ingress.host, since the Ingress is on." .Values.ingress.host }}
{{- $apiVersion := include "leasehold.apiVersion" (list . "networking.k8s.io" "Ingress") }}
{{- $routes := list (dict "path" "/" "service" $name) }}
{{- if .Values.ingress.hideMetrics }}
{{- $routes = prepend $routes (dict "path" "/metrics" "service" (print $name "-nowhere")) }}
# An Ingress cannot refuse a path, but it can send one to a Service that selects no pod.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-nowhere
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  # Some controllers take only Services that have node ports.
  type: {{ ternary "ClusterIP" "NodePort" (eq .Values.service.type "ClusterIP") }}
  selector: {{- include "leasehold.selector" . | nindent 4 }}
    app.kubernetes.io/component: nowhere
  ports:
    - {name: http, port: {{ .Values.service.port }}, protocol: TCP}
---
{{- end }}
apiVersion: {{ $apiVersion }}
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          {{- range $routes }}
          - path: {{ .path }}
            pathType: Prefix
            backend:
              {{- if hasSuffix "/v1" $apiVersion }}
              service: {name: {{ .service }}, port: {name: http}}
              {{- else }}
              serviceName: {{ .service }}
              servicePort: http
              {{- end }}
          {{- end }}
{{- end }}
