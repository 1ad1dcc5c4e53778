about: An operator writes the object back from its Go types, respelling a duration and a quantity; the plan must still settle.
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
                cpu:
                  x-kubernetes-int-or-string: true
                  anyOf:
                  - {type: integer}
                  - {type: string}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Permit
    metadata: {name: one}
    spec: {duration: 24h, cpu: 2000m}
  plan: create
- {kubectl: 'patch permits.SCENARIO.example/one --type=merge -p ''{"metadata": {"annotations": {"seen": "1"}}, "spec": {"duration": "24h0m0s",
    "cpu": "2"}}'' --field-manager=operator'}
- {plan: none}
