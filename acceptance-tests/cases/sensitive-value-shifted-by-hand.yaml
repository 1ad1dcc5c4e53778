about: Someone inserts a variable before a sensitive one and edits it. Neither value is printed.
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
            - {name: TOKEN, value: CANARY-one}
            - {name: MODE, value: calm}
            args: [--token, CANARY-two]
  plan: create
- kubectl: >-
    patch deployment otter --type=json -p
    '[{"op":"replace","path":"/spec/template/spec/containers/0/env/0/value","value":"CANARY-edited"},
    {"op":"add","path":"/spec/template/spec/containers/0/env/0","value":{"name":"FIRST","value":"1"}},
    {"op":"add","path":"/spec/template/spec/containers/0/args/0","value":"--debug"}]'
- plan: update
  live: {'.spec.template.spec.containers[0].env[?(@.name=="TOKEN")].value': CANARY-one, '.spec.template.spec.containers[0].args[0]': --token}
