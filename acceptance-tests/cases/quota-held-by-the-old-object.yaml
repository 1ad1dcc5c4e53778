about: A create that only the old object blocks, here through a full quota, does not hide a replacement.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    immutable: true
    data: {level: low}
  plan: create
- until: {kubectl: get configmap -o name, says: configmap/kube-root-ca.crt}
- kubectl: create quota full --hard=configmaps=2
- until: {kubectl: create configmap probe --dry-run=server, says: exceeded quota}
- edit: {data: {level: high}}
  plan: replace
  live: {.data.level: high}
