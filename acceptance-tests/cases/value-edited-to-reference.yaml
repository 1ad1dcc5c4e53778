about: A variable whose value was edited to a valueFrom is put back, although force alone cannot do that.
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
            - {name: A, value: plain}
  plan: create
- kubectl: >-
    patch deployment otter --type=json -p
    '[{"op":"replace","path":"/spec/template/spec/containers/0/env/0",
    "value":{"name":"A","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}}]'
- plan: update
  live: {'.spec.template.spec.containers[0].env[0].value': plain, '.spec.template.spec.containers[0].env[0].valueFrom': ''}
