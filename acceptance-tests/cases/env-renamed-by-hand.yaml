about: A variable that was renamed by hand is put back and its new name goes; one added at another time stays.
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
            - {name: MODE, value: calm}
  plan: create
- kubectl: >-
    patch deployment/otter --field-manager=injector --type=json
    -p '[{"op": "add", "path": "/spec/template/spec/containers/0/env/-", "value": {"name": "THEIRS", "value": "x"}}]'
- kubectl: >-
    patch deployment/otter --field-manager=kubectl-edit --type=json
    -p '[{"op": "replace", "path": "/spec/template/spec/containers/0/env/0/name", "value": "MOOD"}]'
- plan: update
  live:
    '.spec.template.spec.containers[0].env[?(@.value=="calm")].name': MODE
    '.spec.template.spec.containers[0].env[?(@.value=="x")].name': THEIRS
