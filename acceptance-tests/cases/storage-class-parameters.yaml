about: A refusal with the reason Forbidden can mean immutable too, also for a cluster-scoped object.
steps:
- config:
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: shelf-SCENARIO}
    provisioner: zoo.example/none
    parameters: {speed: slow}
  plan: create
- edit: {parameters: {speed: fast}}
  plan: replace
  says: parameters
  live: {.parameters.speed: fast}
