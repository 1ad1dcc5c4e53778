apiVersion: v1
kind: ServiceAccount
metadata:
  name: reports
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: reports
data:
  schedule: daily
