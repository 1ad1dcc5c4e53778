about: Whatever is added to a NetworkPolicy is drift, whoever wrote it.
steps:
- config:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: otter}
    spec:
      podSelector: {matchLabels: {app: otter}}
      ingress:
      - from:
        - podSelector: {matchLabels: {app: heron}}
  plan: create
- kubectl: >-
    patch networkpolicy/otter --field-manager=operator --type=json
    -p '[{"op": "add", "path": "/spec/ingress/0/from/0/namespaceSelector", "value": {}}]'
- plan: update
  live: {'.spec.ingress[0].from[0].namespaceSelector': ''}
- kubectl: >-
    patch networkpolicy/otter --field-manager=operator --type=merge
    -p '{"spec": {"podSelector": {"matchExpressions": [{"key": "never", "operator": "Exists"}]}}}'
- plan: update
  live: {.spec.podSelector.matchExpressions: ''}
- kubectl: >-
    patch networkpolicy/otter --field-manager=operator --type=merge
    -p '{"spec": {"egress": [{}]}}'
- plan: update
  live: {.spec.egress: ''}
