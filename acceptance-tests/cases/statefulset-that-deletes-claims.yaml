about: Replacing a StatefulSet that deletes its claims destroys data, so it needs consent.
steps:
- config:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: otter}
    spec:
      replicas: 0
      serviceName: one
      persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
      volumeClaimTemplates:
      - metadata: {name: data}
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 1Gi}
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - {name: main, image: 'registry.invalid/otter:1'}
  plan: create
- edit: {spec: {serviceName: two}}
  plan: refused
  says: replace_on_changes = ["spec.serviceName"]
- options: {replace_on_changes: [spec.serviceName]}
  plan: replace
