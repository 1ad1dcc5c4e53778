about: What admission added to a Pod at creation does not make a new label a reason to replace it.
setup:
- apiVersion: node.k8s.io/v1
  kind: RuntimeClass
  metadata: {name: SCENARIO}
  handler: runc
  scheduling:
    nodeSelector: {sandbox: 'yes'}
steps:
- until: {kubectl: get serviceaccount -o name, says: serviceaccount/default}
- config:
  - apiVersion: v1
    kind: Pod
    metadata: {name: otter}
    spec:
      runtimeClassName: SCENARIO
      nodeSelector: {pool: small}
      terminationGracePeriodSeconds: 0
      containers:
      - {name: main, image: 'registry.invalid/otter:1'}
  plan: create
- edit: {metadata: {labels: {tier: web}}}
  plan: update
- edit: {spec: {nodeSelector: {pool: large}}}
  plan: replace
