about: 'What generators leave behind (status, creationTimestamp: null) is ignored.'
steps:
- config:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: burrows.SCENARIO.example, creationTimestamp: null}
    spec:
      group: SCENARIO.example
      scope: Namespaced
      names: {kind: Burrow, plural: burrows, singular: burrow}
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
                  depth: {type: string}
    status:
      acceptedNames: {kind: '', plural: ''}
      conditions: []
      storedVersions: []
  plan: create
