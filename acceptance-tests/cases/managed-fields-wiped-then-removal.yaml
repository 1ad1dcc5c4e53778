about: With no managedFields to go by, a removal still takes only our own key.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    data: {keep: a, drop: b}
  plan: create
- {kubectl: 'patch configmap ledger --type=merge -p ''{"data":{"theirs":"c"},"metadata":{"labels":{"theirs":"d"}}}'''}
- {kubectl: 'patch configmap ledger --type=merge -p ''{"metadata":{"managedFields":[{}]}}'''}
- edit: {data: {drop: null}}
  plan: update
  live: {.data: '{"keep":"a","theirs":"c"}', .metadata.labels.theirs: d}
