about: An unknown value never replaces a Deployment.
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
            - {name: REV, value: LATE-one}
  plan: create
- edit:
    spec:
      template:
        spec:
          containers:
          - name: main
            image: registry.invalid/otter:1
            env:
            - {name: REV, value: LATE-two}
  plan: update
  live: {'.spec.template.spec.containers[0].env[0].value': LATE-two}
