about: Deleting a custom resource can destroy what it stands for, so its replacement needs consent.
setup:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: wells.SCENARIO.example}
  spec:
    group: SCENARIO.example
    scope: Namespaced
    names: {kind: Well, plural: wells, singular: well}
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
                site:
                  type: string
                  x-kubernetes-validations:
                  - {rule: self == oldSelf, message: a well cannot move}
steps:
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Well
    metadata: {name: first}
    spec: {site: north}
  plan: create
- config:
  - apiVersion: SCENARIO.example/v1
    kind: Well
    metadata: {name: first}
    spec: {site: south}
  plan: refused
  says: replace_on_changes
- plan: replace
  live: {.spec.site: south}
  options:
    replace_on_changes: [spec.site]
