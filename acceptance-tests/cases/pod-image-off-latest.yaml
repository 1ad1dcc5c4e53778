about: A Pod keeps its defaulted pull policy, which cannot change, so a new tag is still an update.
steps:
- config:
  - apiVersion: v1
    kind: Pod
    metadata: {name: otter}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 0
      containers:
      - {name: main, image: 'registry.invalid/otter:latest'}
  plan: create
- edit: {spec: {containers: [{name: main, image: 'registry.invalid/otter:2'}]}}
  plan: update
