about: A CRD gains a field and its object uses it, in one apply.
steps:
- config:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: nests.SCENARIO.example}
    spec:
      group: SCENARIO.example
      scope: Namespaced
      names: {kind: Nest, plural: nests}
      versions:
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
                  eggs: {type: string}
  - apiVersion: SCENARIO.example/v1
    kind: Nest
    metadata: {name: first}
    spec: {eggs: '3'}
  plan: create
- config:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: nests.SCENARIO.example}
    spec:
      group: SCENARIO.example
      scope: Namespaced
      names: {kind: Nest, plural: nests}
      versions:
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
                  eggs: {type: string}
                  lining: {type: string}
  - apiVersion: SCENARIO.example/v1
    kind: Nest
    metadata: {name: first}
    spec: {eggs: '3', lining: moss}
  plan: update
  live: {.spec.lining: moss}
