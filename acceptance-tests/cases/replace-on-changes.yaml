about: replace_on_changes replaces for a field that could be updated, and only for that field.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    data: {level: low, note: a}
  plan: create
  options: &options {replace_on_changes: [data.level]}
- edit: {data: {note: b}}
  options: *options
  plan: update
- edit: {data: {level: high}}
  options: *options
  plan: replace
