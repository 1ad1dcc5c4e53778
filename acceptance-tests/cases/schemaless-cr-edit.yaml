about: Editing a custom resource that has no schema is an update.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: sacks.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Sack, plural: sacks, singular: sack}
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Sack
    metadata: {name: first}
    spec:
      zones: [a]
  plan: create
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Sack
    metadata: {name: first}
    spec:
      zones: [a, b]
  plan: update
