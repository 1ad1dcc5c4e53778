about: In a custom resource, {} is a value and is sent.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gates.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Gate, plural: gates, singular: gate}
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
                host: {type: string}
                tls:
                  type: object
                  properties:
                    secretName: {type: string}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Gate
    metadata: {name: first}
    spec: {host: a.example}
  plan: create
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Gate
    metadata: {name: first}
    spec:
      host: a.example
      tls: {}
  plan: update
  live: {.spec.tls: '{}'}
