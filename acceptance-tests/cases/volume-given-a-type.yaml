about: A volume without a type is defaulted to emptyDir, which blocks the type given later. It is still an update.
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
          volumes:
          - {name: scratch}
  plan: create
- edit:
    spec:
      template:
        spec:
          volumes:
          - name: scratch
            configMap: {name: settings}
  plan: update
  live: {'.spec.template.spec.volumes[0].emptyDir': '', '.spec.template.spec.volumes[0].configMap.name': settings}
