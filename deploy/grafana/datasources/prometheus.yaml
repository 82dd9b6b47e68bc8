apiVersion: 1
datasources:
  - name: edgebench
    uid: edgebench-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:19402
    isDefault: true
    jsonData:
      timeInterval: 5s
