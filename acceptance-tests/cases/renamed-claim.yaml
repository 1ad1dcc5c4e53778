about: A bound claim that gets a new name leaves its bundle, which deletes its data, so that needs consent.
inputs: [bundle, bundle-write-only]
setup:
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: hoard-volume-SCENARIO}
  spec:
    accessModes: [ReadWriteOnce]
    storageClassName: slow-SCENARIO
    capacity: {storage: 1Gi}
    hostPath: {path: /srv/hoard}
steps:
- config:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: hoard}
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: slow-SCENARIO
      resources:
        requests: {storage: 1Gi}
  plan: create
- {kubectl: 'wait pvc/hoard --for=jsonpath={.status.phase}=Bound'}
- edit: {metadata: {name: trove}}
  plan: refused
  says: allow_delete
- options: {allow_delete: [PersistentVolumeClaim/hoard]}
  plan: replace
- until: {kubectl: get pvc hoard, says: NotFound}
