about: A default that a CRD upgrade gives to the items of a plain list is no drift, and an edit still arrives.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: feeds.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Feed, plural: feeds}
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
                sources:
                  type: array
                  items:
                    type: object
                    properties:
                      key: {type: string}
                      decoding: {type: string}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Feed
    metadata: {name: one}
    spec: {sources: [{key: a}]}
  plan: create
- kubectl: >-
    patch crd feeds.SCENARIO.example --type=json -p '[{"op": "add", "value": "None", "path":
    "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/sources/items/properties/decoding/default"}]'
- until: {kubectl: get feeds.SCENARIO.example/one -o yaml, says: 'decoding: None'}
- plan: none
- edit: {spec: {sources: [{key: b}]}}
  plan: update
  live: {'.spec.sources[*].key': b}
