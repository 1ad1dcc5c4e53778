about: Adoption keeps the object, and a field that its first writer set can be removed afterwards.
steps:
- kubectl: create configmap ledger --from-literal=level=low --from-literal=drop=me --save-config
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    data: {level: high, drop: me}
  options: {adopt: true}
  plan: adopt
- edit: {data: {drop: null}}
  plan: update
  live: {.data.level: high, .data.drop: ''}
