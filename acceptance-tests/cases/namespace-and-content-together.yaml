about: A Namespace and its content go in with one apply.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: dens.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Den, plural: dens, singular: den}
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
steps:
- config:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: fresh-meadow-SCENARIO}
  - apiVersion: SCENARIO.example/v1
    kind: Den
    metadata: {name: first, namespace: fresh-meadow-SCENARIO}
    spec:
      values: {a: b}
  plan: create
