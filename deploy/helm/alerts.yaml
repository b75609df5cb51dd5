# Prometheus rules. Every replica reports the same figures for a cluster, so each rule takes one of them.
groups:
  - name: leasehold
    rules:
      # The other rules are silent without a replica to report.
      - alert: LeaseholdDown
        expr: absent(leasehold_database_up)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica answers. Timed grants do not end, and clusters that need the webhook refuse guarded writes."}
      - alert: LeaseholdDatabaseDown
        expr: leasehold_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot reach Postgres. Timed grants do not end meanwhile."}
      - alert: LeaseholdDatabaseReadOnly
        expr: leasehold_database_read_only == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Postgres takes no writes from {{ $labels.instance }}. Timed grants do not end meanwhile."}
      - alert: LeaseholdLoopStuck
        expr: max by (instance) (leasehold_loop_stuck) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A background loop of {{ $labels.instance }} is stuck. Its /readyz names the loop."}
      # Every right is overdue for a moment, between its end and its removal.
      - alert: LeaseholdRightsOverdue
        expr: max by (cluster) (leasehold_rights_overdue_seconds) > 30
        labels: {severity: critical}
        annotations: {summary: "Access on {{ $labels.cluster }} is past its end and still in force. The access review lists it as overdue."}
      - alert: LeaseholdClusterPaused
        expr: max by (cluster) (leasehold_cluster_paused) == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.cluster }} is ahead of the database. Until an admin resumes it nothing is applied, and grants that the database lacks do not end."}
      - alert: LeaseholdClusterDown
        expr: max by (cluster) (leasehold_cluster_reachable) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.cluster }} does not answer. Approvals and revocations wait."}
      - alert: LeaseholdClusterUnattended
        expr: time() - max by (cluster) (leasehold_cluster_checked_timestamp_seconds) > 120 or max by (cluster) (leasehold_cluster_led) == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "No replica reconciles {{ $labels.cluster }}."}
      - alert: LeaseholdGuardrailsNotEnforced
        expr: max by (cluster) (leasehold_cluster_guardrails_enforced) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Guardrails are not enforced on {{ $labels.cluster }}. Its page says why."}
      - alert: LeaseholdNamespacesOutOfSync
        expr: min by (cluster) (leasehold_namespaces_out_of_sync) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Namespaces on {{ $labels.cluster }} are not as approved."}
      - alert: LeaseholdNamespacesContested
        expr: max by (cluster) (leasehold_namespaces_contested) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Something on {{ $labels.cluster }} keeps undoing Leasehold's repairs."}
      - alert: LeaseholdServerErrors
        expr: sum(rate(leasehold_http_request_duration_seconds_count{status="500"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Calls fail. The log has each cause, under the call's X-Request-Id."}
