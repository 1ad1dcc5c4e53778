about: The server names no field for a malformed quantity, so the provider does.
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
          - {name: main, image: 'registry.invalid/otter:1', resources: {limits: {memory: lots}}}
  plan: refused
  says: resources.limits.memory
