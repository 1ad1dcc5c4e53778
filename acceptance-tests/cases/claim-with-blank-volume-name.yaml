about: 'volumeName: "" from a chart means "not set": binding is no drift and a label is an update.'
setup:
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: blank-SCENARIO}
  spec:
    accessModes: [ReadWriteOnce]
    storageClassName: blank-SCENARIO
    capacity: {storage: 1Gi}
    hostPath: {path: /srv/blank-SCENARIO}
steps:
- config:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: nest}
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: blank-SCENARIO
      resources:
        requests: {storage: 1Gi}
      volumeName: ''
  plan: create
- {kubectl: 'wait pvc/nest --for=jsonpath={.status.phase}=Bound --timeout=60s'}
- {plan: none}
- config:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: nest
      labels: {tier: b}
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: blank-SCENARIO
      resources:
        requests: {storage: 1Gi}
      volumeName: ''
  plan: update
  live: {.spec.volumeName: blank-SCENARIO}
