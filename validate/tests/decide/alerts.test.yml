# For `promtool test rules`.
rule_files:
  - ../../../run/prometheus/halocg.rules.yml
evaluation_interval: 5m

tests:
  - name: A healthy watch is quiet, until it has not been renewed for two days
    interval: 5m
    input_series:
      - series: halocg_history_status{folder="/n"}
        values: 0x600
      - series: halocg_history_timestamp_seconds{folder="/n"}
        values: 0x600
      - series: halocg_job_status{folder="/n", name="a", status="ok"}
        values: 1x600
      - series: halocg_job_status{folder="/n", name="b", status="retired"}
        values: 1x600
    promql_expr_test:
      - expr: ALERTS
        eval_time: 47h
        exp_samples: []
    alert_rule_test:
      - alertname: HalocgWatchStopped
        eval_time: 49h
        exp_alerts:
          - exp_labels: {folder: /n, severity: warning}
            exp_annotations:
              summary: /n has not been judged for over two days

  - name: Each job and host with an alarm is named
    interval: 5m
    input_series:
      - series: halocg_history_status{folder="/n"}
        values: 1x3
      - series: halocg_job_status{folder="/n", name="a", status="loss"}
        values: 1x3
      - series: halocg_job_status{folder="/n", name="b", status="slow"}
        values: 1x3
      - series: halocg_job_status{folder="/n", name="c", status="failed"}
        values: 1x3
      - series: halocg_job_status{folder="/n", name="d", status="silent"}
        values: 1x3
      - series: halocg_host_status{folder="/n", host="n7", status="slow"}
        values: 1x3
    alert_rule_test:
      - alertname: HalocgJobSlow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {folder: /n, name: a, status: loss, severity: warning}
            exp_annotations:
              summary: a has lost speed; see the history of /n
          - exp_labels: {folder: /n, name: b, status: slow, severity: warning}
            exp_annotations:
              summary: b has lost speed; see the history of /n
      - alertname: HalocgJobFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {folder: /n, name: c, status: failed, severity: warning}
            exp_annotations:
              summary: The latest run of c failed
      - alertname: HalocgJobSilent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {folder: /n, name: d, status: silent, severity: warning}
            exp_annotations:
              summary: d has stopped running
      - alertname: HalocgHostSick
        eval_time: 10m
        exp_alerts:
          - exp_labels: {folder: /n, host: n7, status: slow, severity: warning}
            exp_annotations:
              summary: n7 is slow
      - alertname: HalocgResultsStale
        eval_time: 10m
        exp_alerts: []

  - name: A watch that is stale, in trouble or cannot tell says so
    interval: 5m
    input_series:
      - series: halocg_history_status{folder="/n"}
        values: 1 1 2 2 3 3
    alert_rule_test:
      - alertname: HalocgResultsStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: {folder: /n, severity: warning}
            exp_annotations:
              summary: Nothing new has come to /n
      - alertname: HalocgWatchInTrouble
        eval_time: 15m
        exp_alerts:
          - exp_labels: {folder: /n, severity: warning}
            exp_annotations:
              summary: The watch of /n cannot do all its work; its verdict says why
      - alertname: HalocgWatchCannotTell
        eval_time: 25m
        exp_alerts:
          - exp_labels: {folder: /n, severity: info}
            exp_annotations:
              summary: A job of /n has too few runs, or an inconsistent one

  - name: One folder's textfile goes while another's stays
    interval: 5m
    input_series:
      - series: halocg_history_status{folder="/n"}
        values: 0x3
      - series: halocg_history_status{folder="/other"}
        values: 0x30
    alert_rule_test:
      - alertname: HalocgWatchMissing
        eval_time: 1h
        exp_alerts: []
      - alertname: HalocgWatchMissing
        eval_time: 2h
        exp_alerts:
          - exp_labels: {folder: /n, severity: warning}
            exp_annotations:
              summary: Prometheus gets no verdict from halocg; check node_exporter and its textfile

  - name: No textfile ever came
    interval: 5m
    alert_rule_test:
      - alertname: HalocgWatchMissing
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Prometheus gets no verdict from halocg; check node_exporter and its textfile
