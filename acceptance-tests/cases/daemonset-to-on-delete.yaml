about: A DaemonSet that turns to OnDelete loses its defaulted rollingUpdate.
steps:
- config:
  - apiVersion: apps/v1
    kind: DaemonSet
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
  plan: create
- edit: {spec: {updateStrategy: {type: OnDelete}}}
  plan: update
  live: {.spec.updateStrategy.type: OnDelete, .spec.updateStrategy.rollingUpdate: ''}
