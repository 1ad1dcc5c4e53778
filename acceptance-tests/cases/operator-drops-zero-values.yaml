about: An operator writes the object back without its false, 0, "" and []; that is no drift.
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
                site: {type: string}
                isRoot: {type: boolean}
                retries: {type: integer}
                note: {type: string}
                tags:
                  type: array
                  items: {type: string}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Permit
    metadata: {name: one}
    spec:
      site: x
      isRoot: false
      retries: 0
      note: ''
      tags: []
  plan: create
- {kubectl: 'patch permits.SCENARIO.example/one --type=merge -p ''{"metadata": {"annotations": {"seen": "1"}}, "spec": {"isRoot": null, "retries":
    null, "note": null, "tags": null}}'' --field-manager=operator'}
- {plan: none}
