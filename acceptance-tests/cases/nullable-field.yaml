about: A null that a custom resource allows is a value. Any other null means "not set". Defaults are no difference.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: charts.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Chart, plural: charts}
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
                limit: {type: string, nullable: true}
                note: {type: string}
                size: {type: integer, default: 3}
                tags: {type: array, items: {type: string}}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Chart
    metadata: {name: first}
    spec: {limit: null, note: null, tags: []}
  plan: create
  live: {.spec: '{"limit":null,"size":3,"tags":[]}'}
