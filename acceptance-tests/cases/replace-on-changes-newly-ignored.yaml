about: Starting to ignore a field is no change of it, and replaces nothing.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    data: {ours: a, shared: b}
  plan: create
  options: {replace_on_changes: [data]}
- {kubectl: 'patch configmap ledger --type=merge -p ''{"data":{"shared":"theirs"}}'''}
- plan: update
  options: {replace_on_changes: [data], ignore_fields: [data.shared]}
  live: {.data.shared: theirs}
