about: Ignoring a whole map does not make us a co-owner of what others put in it, so they can still change it.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    data: {level: low}
  plan: create
  options: &ignoring {ignore_fields: [metadata.annotations]}
- kubectl: |
    apply --server-side --field-manager=operator -f - <<END
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ledger", "annotations": {"theirs": "one"}}}
    END
- edit: {data: {level: high}}
  plan: update
  options: *ignoring
- kubectl: |
    apply --server-side --field-manager=operator -f - <<END
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ledger", "annotations": {"theirs": "two"}}}
    END
- plan: none
  options: *ignoring
  live: {.metadata.annotations.theirs: two}
