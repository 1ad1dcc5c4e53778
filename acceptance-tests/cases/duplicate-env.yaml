about: Charts often repeat a variable, which kubectl apply accepts; the last value counts, and removing the repeat keeps the
  variable.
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
            - {name: A, value: v}
            - {name: B, value: v}
            - {name: A, value: v}
  plan: create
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
            - {name: A, value: v}
            - {name: B, value: v}
  plan: update
  respelled: true
  live: {'.spec.template.spec.containers[0].env[?(@.name=="A")].value': v}
