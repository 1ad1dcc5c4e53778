about: The defaulted rollingUpdate blocks the switch to OnDelete. It is still an update.
steps:
- config:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: otter}
    spec:
      replicas: 0
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - {name: main, image: 'registry.invalid/otter:1'}
  plan: create
- edit: {spec: {updateStrategy: {type: OnDelete}}}
  plan: update
  live: {.spec.updateStrategy.type: OnDelete}
