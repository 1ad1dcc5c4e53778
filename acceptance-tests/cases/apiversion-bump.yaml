about: The API version is not part of identity.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: ponds.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Pond, plural: ponds, singular: pond}
    versions:
    - name: v1beta1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: string}
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: string}
steps:
- config:
  - apiVersion: SCENARIO.example/v1beta1
    kind: Pond
    metadata: {name: first}
    spec: {size: s}
  plan: create
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Pond
    metadata: {name: first}
    spec: {size: s}
  plan: update
