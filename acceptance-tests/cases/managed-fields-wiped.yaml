about: Without managedFields, drift is still found and removals still arrive.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    data: {level: low, drop: me}
  plan: create
- kubectl: patch configmap ledger --type=merge -p '{"metadata":{"managedFields":[{}]}}'
- plan: none
- kubectl: patch configmap ledger -p '{"data":{"level":"high"}}'
- edit: {data: {drop: null}}
  plan: update
  live: {.data.level: low, .data.drop: ''}
