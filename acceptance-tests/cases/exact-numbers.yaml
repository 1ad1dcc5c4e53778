about: Large integers and decimals arrive exactly.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gauges.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Gauge, plural: gauges}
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
                count: {type: integer, format: int64}
                ratio: {type: number}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Gauge
    metadata: {name: first}
    spec: {count: 9007199254740993, ratio: 0.1}
  plan: create
  live: {.spec.count: '9007199254740993', .spec.ratio: '0.1'}
