about: Replacing a CRD deletes all its objects, so it needs consent.
steps:
- config:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: hives.SCENARIO.example}
    spec:
      group: SCENARIO.example
      scope: Namespaced
      names: {kind: Hive, plural: hives}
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
                  cells: {type: string}
  plan: create
- edit: {spec: {scope: Cluster}}
  plan: refused
  says: replace_on_changes = ["spec.scope"]
