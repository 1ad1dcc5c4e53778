about: Whatever is added to a Role's rules is drift, whoever wrote it.
steps:
- config:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: otter}
    rules:
    - {apiGroups: [''], resources: [configmaps], verbs: [get]}
  plan: create
- kubectl: >-
    patch role/otter --field-manager=operator --type=json
    -p '[{"op": "add", "path": "/rules/0/resourceNames", "value": ["ledger"]}]'
- plan: update
  live: {'.rules[0].resourceNames': ''}
- kubectl: >-
    patch role/otter --field-manager=operator --type=json
    -p '[{"op": "add", "path": "/rules/-", "value": {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}}]'
- plan: update
  live: {'.rules[*].resources[*]': configmaps}
