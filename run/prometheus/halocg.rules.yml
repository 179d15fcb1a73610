# Alerts on the textfile that `history --prometheus` writes. List this file under `rule_files`.
# docs/history.md explains the metrics.
groups:
  - name: halocg
    rules:
      - alert: HalocgJobSlow
        expr: halocg_job_status{status=~"loss|slow"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} has lost speed; see the history of {{ $labels.folder }}"

      - alert: HalocgJobFailed
        expr: halocg_job_status{status="failed"}
        labels:
          severity: warning
        annotations:
          summary: "The latest run of {{ $labels.name }} failed"

      - alert: HalocgJobSilent
        expr: halocg_job_status{status="silent"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} has stopped running"

      - alert: HalocgHostSick
        expr: halocg_host_status
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} is {{ $labels.status }}"

      # An alarm that none of the rules above explains: every job is within its own rhythm, but
      # nothing has run within --max-age.
      - alert: HalocgResultsStale
        expr: >
          halocg_history_status == 1
          unless on (instance, folder) halocg_job_status{status=~"loss|slow|failed|silent"}
          unless on (instance, folder) halocg_host_status
        labels:
          severity: warning
        annotations:
          summary: "Nothing new has come to {{ $labels.folder }}"

      - alert: HalocgWatchInTrouble
        expr: halocg_history_status == 2
        labels:
          severity: warning
        annotations:
          summary: "The watch of {{ $labels.folder }} cannot do all its work; its verdict says why"

      # A new nightly job has too few runs for its first five nights, so this is only information.
      - alert: HalocgWatchCannotTell
        expr: halocg_history_status == 3
        labels:
          severity: info
        annotations:
          summary: "A job of {{ $labels.folder }} has too few runs, or an inconsistent one"

      # node_exporter goes on serving the last verdict, however old. Two days allow for a queue.
      - alert: HalocgWatchStopped
        expr: time() - halocg_history_timestamp_seconds > 2 * 24 * 3600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.folder }} has not been judged for over two days"

      # The first half notices one folder's file going while another's stays.
      - alert: HalocgWatchMissing
        expr: >
          (
            max by (folder) (last_over_time(halocg_history_status[7d]))
            unless max by (folder) (halocg_history_status)
          )
          or absent(last_over_time(halocg_history_status[7d]))
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "Prometheus gets no verdict from halocg; check node_exporter and its textfile"
