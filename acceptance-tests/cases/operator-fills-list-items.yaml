about: An operator adds its own defaults to the items of a plain list; that is an addition, not drift.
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
    spec:
      sources:
      - {key: a}
  plan: create
- {kubectl: 'patch feeds.SCENARIO.example/one --type=merge -p ''{"spec": {"sources": [{"key": "a", "decoding": "None"}]}}'' --field-manager=operator'}
- {plan: none}
