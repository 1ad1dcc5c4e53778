about: An empty list that leaves the configuration leaves a custom resource.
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
                site: {type: string}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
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
    spec: {site: x, tags: [], sources: []}
  plan: create
  live: {.spec.tags: '[]', .spec.sources: '[]'}
- edit: {spec: {tags: null, sources: null}}
  plan: update
  live: {.spec.tags: '', .spec.sources: ''}
