about: A successor that exceeds the whole quota is refused at plan, since deleting the old object cannot make room.
setup:
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: disks}
  spec: {hard: {requests.storage: 10Gi}}
steps:
- until: {kubectl: 'get quota disks -o jsonpath={.status.hard}', says: 10Gi}
- config:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: one}
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: none
      resources: {requests: {storage: 1Gi}}
  plan: create
- edit: {spec: {storageClassName: other, resources: {requests: {storage: 500Gi}}}}
  plan: refused
  says: exceeded quota
