about: A map or a list that loses its last member stays, empty. What others add to an empty map is no drift.
steps:
- config:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: dens.SCENARIO.example}
    spec:
      group: SCENARIO.example
      scope: Namespaced
      names: {kind: Den, plural: dens}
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
                  size: {type: string}
                  tls:
                    type: object
                    properties: {port: {type: integer, default: 443}, name: {type: string}}
                  rooms:
                    type: array
                    x-kubernetes-list-type: set
                    items: {type: string}
                  values: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - apiVersion: SCENARIO.example/v1
    kind: Den
    metadata: {name: first}
    spec: {rooms: [hall], tls: {}, values: {resources: {limits: {cpu: '1'}}}}
  plan: create
- kubectl: patch dens.SCENARIO.example first --type=merge -p '{"spec":{"tls":{"name":"theirs"}}}'
- plan: none
- edit: {spec: {rooms: [], values: {resources: {limits: null}}}}
  plan: update
  live: {.spec.rooms: '[]', .spec.values: '{"resources":{}}', .spec.tls.name: theirs}
