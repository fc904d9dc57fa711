apiVersion: 1
providers:
  - name: duelrank
    type: file
    options:
      path: /etc/grafana/dashboards
