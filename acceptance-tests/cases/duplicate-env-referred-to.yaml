about: Dropping the first of a repeated variable would change one in between that refers to it, so that is refused.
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
            - {name: BASE, value: one}
            - {name: DERIVED, value: $(BASE)/x}
            - {name: BASE, value: two}
  plan: refused
  says: env[0]
