apiVersion: v2
name: leasehold
description: "Share Kubernetes clusters among teams: request, approve, apply, explain."
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.18.0-0"
keywords: [multi-tenancy, rbac, quota]
