about: An ignored field is written at creation, and then neither compared, changed nor removed.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger, annotations: {a.b/c: first}}
    data: {level: low}
  plan: create
  options: &options {ignore_fields: ['metadata.annotations["a.b/c"]']}
  live: {'.metadata.annotations.a\.b/c': first}
- edit: {metadata: {annotations: {a.b/c: second}}, data: {level: mid}}
  options: *options
  plan: update
  live: {'.metadata.annotations.a\.b/c': first}
- edit: {metadata: {annotations: null}, data: {level: high}}
  options: *options
  plan: update
  live: {'.metadata.annotations.a\.b/c': first, .data.level: high}
