# For `promtool test rules`. Each alert fires on its trouble, and stays quiet on what is only like it.
rule_files: [../../charts/glassbox/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: each trouble fires its own alert
    interval: 1m
    input_series:
      - {series: 'up{job="glassbox"}', values: 0x70}
      - {series: 'glassbox_database_up{job="glassbox"}', values: 0x70}
      - {series: 'glassbox_stalled{job="glassbox"}', values: 1x70}
      - {series: 'glassbox_change_log_lag_seconds{job="glassbox"}', values: 301+60x70}
      - {series: 'glassbox_oldest_obligation_age_seconds{job="glassbox", duty="tag"}', values: 601+60x70}
      - {series: 'glassbox_missed_events_total{job="glassbox", kind="LOST"}', values: _x50 1x20}
      - {series: 'glassbox_missed_events_total{job="glassbox", kind="UNREADABLE"}', values: 1x50 2x20}
      - {series: 'glassbox_refusals_total{job="glassbox", reason="AMBIGUOUS"}', values: 0+1x70}
      - {series: 'glassbox_otlp_requests_total{job="glassbox", status="200"}', values: 0+90x70}
      - {series: 'glassbox_otlp_requests_total{job="glassbox", status="503"}', values: 0+10x70}
      - {series: 'glassbox_receipts_registered_total{job="glassbox"}', values: 0+100x70}
      - {series: 'glassbox_receipts_unproven_total{job="glassbox", reason="UNVERIFIED_URN"}', values: 0+30x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="GlassBoxDown"}', value: 1}
          - {labels: '{alertname="GlassBoxDatabaseDown"}', value: 1}
          - {labels: '{alertname="GlassBoxStalled"}', value: 1}
          - {labels: '{alertname="GlassBoxChangeLogLagging"}', value: 1}
          - {labels: '{alertname="GlassBoxOutboxOverdue"}', value: 1}
          - {labels: '{alertname="GlassBoxEventsMissed"}', value: 2}
          - {labels: '{alertname="GlassBoxRunsRefused"}', value: 1}
          - {labels: '{alertname="GlassBoxIngestFailing"}', value: 1}
          - {labels: '{alertname="GlassBoxDecisionsUnproven"}', value: 1}

  - name: blips, old troubles and long replays fire nothing
    interval: 1m
    input_series:
      - {series: 'up{job="glassbox"}', values: 1x62 0x7}
      - {series: 'glassbox_database_up{job="glassbox"}', values: 1x64 0x5}
      - {series: 'glassbox_stalled{job="glassbox"}', values: 0x70}
      - {series: 'glassbox_change_log_lag_seconds{job="glassbox"}', values: 10x70}
      - {series: 'glassbox_oldest_obligation_age_seconds{job="glassbox", duty="replay"}', values: 601+60x70}
      - {series: 'glassbox_missed_events_total{job="glassbox", kind="LOST"}', values: 1x70}
      - {series: 'glassbox_refusals_total{job="glassbox", reason="AMBIGUOUS"}', values: 1x58 2x11}
      - {series: 'glassbox_otlp_requests_total{job="glassbox", status="200"}', values: 0+99x70}
      - {series: 'glassbox_otlp_requests_total{job="glassbox", status="503"}', values: 0+1x70}
      - {series: 'glassbox_receipts_registered_total{job="glassbox"}', values: 0+100x70}
      - {series: 'glassbox_receipts_unproven_total{job="glassbox", reason="UNVERIFIED_URN"}', values: 0+10x70}
      - {series: 'glassbox_receipts_unproven_total{job="glassbox", reason="RUN_NOT_PROVEN_WHOLE"}', values: 0+100x70}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 65m, exp_samples: []}

  - name: having nothing to scrape is a trouble
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="GlassBoxDown"}', value: 1}]
