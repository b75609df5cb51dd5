{{- if not .Values.kubeconfig.existingSecret }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "leasehold.name" . }}-kubeconfig
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
data:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    clusters:
      - name: in-cluster
        cluster:
          server: {{ quote .Values.kubeconfig.server }}
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - name: in-cluster
        user:
          tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    contexts:
      - name: in-cluster
        context: {cluster: in-cluster, user: in-cluster}
{{- end }}
