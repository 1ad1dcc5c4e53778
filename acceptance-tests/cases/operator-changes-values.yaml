about: What an operator changes in meaning is drift, even among what it only respells or fills in.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: permits.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Permit, plural: permits}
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
                duration: {type: string}
                cpu: {type: string}
                isRoot: {type: boolean}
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
    kind: Permit
    metadata: {name: one}
    spec: {duration: 24h, cpu: 2000m, isRoot: true, sources: [{key: a}]}
  plan: create
- kubectl: >-
    patch permits.SCENARIO.example/one --field-manager=operator --type=merge
    -p '{"spec": {"duration": "25h0m0s", "cpu": "3", "isRoot": null, "sources": [{"key": "b", "decoding": "None"}]}}'
- plan: update
  live: {.spec.duration: 24h, .spec.cpu: 2000m, .spec.isRoot: 'true', '.spec.sources[*].key': a}
- kubectl: >-
    patch permits.SCENARIO.example/one --field-manager=operator --type=merge
    -p '{"spec": {"isRoot": null}}'
- plan: update
  live: {.spec.isRoot: 'true'}
- kubectl: >-
    patch permits.SCENARIO.example/one --field-manager=operator --type=merge
    -p '{"spec": {"duration": "24h0m1s"}}'
- plan: update
  live: {.spec.duration: 24h}
- kubectl: >-
    patch permits.SCENARIO.example/one --field-manager=operator --type=merge
    -p '{"spec": {"sources": [{"key": "a"}, {"key": "b"}]}}'
- plan: update
  live: {'.spec.sources[*].key': a}
- kubectl: >-
    patch permits.SCENARIO.example/one --field-manager=operator --type=merge
    -p '{"spec": {"duration": "24h0m0s", "sources": [{"key": "a", "decoding": "None"}]}}'
- edit: {spec: {duration: 48h, sources: [{key: c}]}}
  plan: update
  live: {.spec.duration: 48h, '.spec.sources[*].key': c}
