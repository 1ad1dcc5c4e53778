about: Variables can refer to earlier ones, so their order is content, although no field changes owner.
steps:
- config:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: otter}
    spec:
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - name: main
            image: registry.invalid/otter:1
            env:
            - {name: A, value: '1'}
            - {name: B, value: $(A)}
  plan: create
- kubectl: >-
    patch deployment otter --type=json -p
    '[{"op":"move","from":"/spec/template/spec/containers/0/env/0","path":"/spec/template/spec/containers/0/env/1"}]'
- plan: update
  live: {'.spec.template.spec.containers[0].env[*].name': A B}
