apiVersion: 1
providers:
  - {name: thinwire, type: file, options: {path: /etc/grafana/provisioning/dashboards}}
