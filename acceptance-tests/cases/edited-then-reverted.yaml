about: A field that someone edited and put back is no drift, and can still be removed.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    data: {level: low, keep: it}
  plan: create
- kubectl: patch configmap ledger -p '{"data":{"level":"high"}}'
- kubectl: patch configmap ledger -p '{"data":{"level":"low"}}'
- plan: none
- edit: {data: {level: null}}
  plan: update
  live: {.data.level: '', .data.keep: it}
