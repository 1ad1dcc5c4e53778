about: The server quotes an invalid value. The error names the field and not the value.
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
          - {name: main, image: 'registry.invalid/otter:1'}
  plan: create
- edit:
    spec:
      template:
        spec:
          hostname: CANARY-not_a_label
  plan: refused
  says: hostname
