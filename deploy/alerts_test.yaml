# promtool test rules deploy/alerts_test.yaml
rule_files: [alerts.yaml]

tests:
  - name: an outage of the worker alerts, and a blip does not
    interval: 1m
    input_series:
      - {series: 'gantry_breaker_open{engine="ocr", target="http://a"}', values: 0 1 1 0 1x10}
    alert_rule_test:
      - {alertname: GantryBreakerOpen, eval_time: 8m}
      - alertname: GantryBreakerOpen
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, engine: ocr, target: "http://a"}
            exp_annotations:
              summary: The worker of ocr at http://a is unwell.
              description: Mend or restart it. Jobs spend no attempts meanwhile.

  - name: an engine that is gone alerts, and one that has moved does not
    interval: 1m
    input_series:
      - {series: 'gantry_ready{engine="ocr", instance="a"}', values: 1 1 stale}
      - {series: 'gantry_ready{engine="pdf", instance="b"}', values: 1 1 stale}
      - {series: 'gantry_ready{engine="pdf", instance="c"}', values: _ _ _ 1x20}
    promql_expr_test:
      - expr: count by (alertname, engine) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="GantryGone", engine="ocr"}', value: 1}]

  - name: each standstill has its alert, and a drain or a cool-down has none
    interval: 1m
    input_series:
      - {series: 'gantry_ledger_unwritable{engine="a"}', values: 1x30}
      - {series: 'gantry_alarms{engine="b", kind="broker_away"}', values: 2x30}
      - {series: 'gantry_slots{engine="c", state="stuck"}', values: 1x30}
      - {series: 'gantry_alarms{engine="d", kind="near_retention"}', values: 1x30}
      - {series: 'gantry_alarms{engine="e", kind="not_ready"}', values: 1x30}
      - {series: 'gantry_slots{engine="f", state="unknown"}', values: 1x30}
      - {series: 'gantry_slots{engine="f", state="running"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, engine) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="GantryLedgerUnwritable", engine="a"}', value: 1}
          - {labels: '{alertname="GantryBrokerAway", engine="b"}', value: 1}
          - {labels: '{alertname="GantryJobStuck", engine="c"}', value: 1}
          - {labels: '{alertname="GantryNearRetention", engine="d"}', value: 1}
      - expr: count by (alertname, engine) (ALERTS{alertstate="firing", engine=~"e|f"})
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="GantryNotReady", engine="e"}', value: 1}
          - {labels: '{alertname="GantrySlotClosed", engine="f"}', value: 1}

  - name: the first dead letter alerts, and the alert passes
    interval: 1m
    input_series:
      - {series: 'gantry_jobs_ended_total{engine="ocr", lane="bulk", state="dead"}', values: 0 0 0 1x30}
      - {series: 'gantry_jobs_ended_total{engine="ocr", lane="bulk", state="done"}', values: 0+5x33}
    promql_expr_test:
      - expr: count by (alertname, lane) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{alertname="GantryDeadLetters", lane="bulk"}', value: 1}]
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: lasting failures of deliveries and calls alert, and rare or idle ones do not
    interval: 1m
    input_series:
      - {series: 'gantry_job_events_total{engine="ocr", lane="bulk", event="undelivered"}', values: 0+6x20}
      - {series: 'gantry_lane_jobs{engine="ocr", lane="bulk", state="delivering"}', values: 1x20}
      - {series: 'gantry_job_events_total{engine="ocr", lane="urgent", event="undelivered"}', values: 0+1x20}
      - {series: 'gantry_lane_jobs{engine="ocr", lane="urgent", state="delivering"}', values: 0x20}
      - {series: 'gantry_broker_calls_total{engine="ocr", call="ack"}', values: 0+100x20}
      - {series: 'gantry_broker_call_errors_total{engine="ocr", call="ack"}', values: 0+20x20}
      - {series: 'gantry_broker_calls_total{engine="ocr", call="renew"}', values: 0+100x20}
      - {series: 'gantry_broker_call_errors_total{engine="ocr", call="renew"}', values: 0+1x20}
      - {series: 'gantry_broker_calls_total{engine="ocr", call="send"}', values: 0x20}
      - {series: 'gantry_broker_call_errors_total{engine="ocr", call="send"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, lane, call) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GantryDeliveryFailing", lane="bulk"}', value: 1}
          - {labels: '{alertname="GantryBrokerCallsFailing", call="ack"}', value: 1}
