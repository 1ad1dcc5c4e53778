about: An addition to a list or map that is owned as a whole is drift.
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
            args: [serve]
          nodeSelector: {zone: north}
  plan: create
- kubectl: >-
    patch deployment otter --type=json -p
    '[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--debug"}]'
- plan: update
  live: {'.spec.template.spec.containers[0].args[*]': serve}
- kubectl: >-
    patch deployment otter --type=json -p
    '[{"op":"add","path":"/spec/template/spec/nodeSelector/disk","value":"fast"}]'
- plan: update
  live: {.spec.template.spec.nodeSelector.disk: ''}
