about: An empty map of parameters is none, and does not turn an update into a replacement.
steps:
- config:
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: SCENARIO}
    provisioner: zoo.example/disk
    parameters: {}
  plan: create
- edit: {allowVolumeExpansion: true}
  plan: update
