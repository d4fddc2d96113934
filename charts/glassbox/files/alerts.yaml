# Prometheus rules. The chart narrows each job="glassbox" to the release's namespace.
groups:
  - name: glassbox
    rules:
      - alert: GlassBoxDown
        expr: up{job="glassbox"} == 0 or absent(up{job="glassbox"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A GlassBox process cannot be scraped, or there is none.
      - alert: GlassBoxDatabaseDown
        expr: min by (namespace) (glassbox_database_up{job="glassbox"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The database does not answer, so spans are refused and no change is recorded.
      - alert: GlassBoxStalled
        expr: glassbox_stalled{job="glassbox"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A worker makes no progress. The process's /readyz names it, and its log says why.
      - alert: GlassBoxChangeLogLagging
        expr: min by (namespace) (glassbox_change_log_lag_seconds{job="glassbox"}) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Changes are recorded over five minutes late, so stale decisions may not be held. Run `glassbox doctor`.
      - alert: GlassBoxOutboxOverdue
        # A replay takes as long as its plan does, and a sweep as long as the store is large.
        expr: min by (namespace, duty) (glassbox_oldest_obligation_age_seconds{job="glassbox", duty!~"replay|repair"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some {{ $labels.duty }} work has waited for over ten minutes. `glassbox doctor` shows the cause.
      - alert: GlassBoxEventsMissed
        # A counter appears with its first count, which increase() does not see.
        expr: |
          sum by (namespace, kind) (
            increase(glassbox_missed_events_total{job="glassbox"}[1h]) > 0
            or (glassbox_missed_events_total{job="glassbox"} unless glassbox_missed_events_total{job="glassbox"} offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: Part of the change log was not read ({{ $labels.kind }}). `glassbox events` lists where.
      - alert: GlassBoxRunsRefused
        expr: sum by (namespace, reason) (rate(glassbox_refusals_total{job="glassbox"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Runs keep getting no receipt ({{ $labels.reason }}). `glassbox refusals` lists them.
      - alert: GlassBoxIngestFailing
        expr: |
          sum by (namespace) (rate(glassbox_otlp_requests_total{job="glassbox", status!="200"}[5m]))
            / sum by (namespace) (rate(glassbox_otlp_requests_total{job="glassbox"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of OTLP requests fail, and exporters drop what they cannot deliver.
      - alert: GlassBoxDecisionsUnproven
        # The gaps that keep a change from finding a decision.
        expr: |
          sum by (namespace, reason) (rate(glassbox_receipts_unproven_total{
            job="glassbox", reason=~"NO_RECORDED_DEPENDENCIES|UNRESOLVED_DEPENDENCY|UNVERIFIED_URN|SPANS_MISSING"}[30m]))
            / ignoring (reason) group_left sum by (namespace) (rate(glassbox_receipts_registered_total{job="glassbox"}[30m])) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 20% of new receipts have {{ $labels.reason }}. `glassbox compile` advises on sample spans.
