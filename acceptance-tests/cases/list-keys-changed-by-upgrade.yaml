about: An upgrade changes a list's keys; that is no drift, and items can still be added and removed.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: rings.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Ring, plural: rings}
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
                refs:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, key]
                    properties:
                      name: {type: string}
                      key: {type: string}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Ring
    metadata: {name: one}
    spec:
      refs:
      - {name: a, key: x}
      - {name: b, key: 'y'}
  plan: create
- {kubectl: 'patch crd rings.SCENARIO.example --type=json -p ''[{"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/refs",
    "value": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name", "key"], "items": {"type": "object",
    "required": ["name", "key"], "properties": {"name": {"type": "string"}, "key": {"type": "string"}}}}}]'''}
- {plan: none}
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Ring
    metadata: {name: one}
    spec:
      refs:
      - {name: a, key: x}
      - {name: a, key: z}
  plan: update
  live: {'.spec.refs[*].key': x z}
