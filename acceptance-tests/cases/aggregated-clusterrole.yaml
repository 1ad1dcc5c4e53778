about: 'The controller fills in the rules; rules: [] neither fights it nor wipes them.'
setup:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: flock-part-SCENARIO
    labels: {zoo.example/into: SCENARIO}
  rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get]
steps:
- config:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: flock-SCENARIO}
    aggregationRule:
      clusterRoleSelectors:
      - matchLabels: {zoo.example/into: SCENARIO}
    rules: []
  plan: create
- until: {kubectl: get clusterrole flock-SCENARIO -o yaml, says: configmaps}
- plan: none
  live: {'.rules[0].verbs[0]': get}
