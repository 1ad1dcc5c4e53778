about: The name is part of identity.
steps:
- config:
  - apiVersion: v1
    kind: Secret
    metadata: {name: one}
    stringData: {pin: CANARY-one}
  plan: create
- edit: {metadata: {name: two}}
  plan: replace
- until: {kubectl: get secret one, says: NotFound}
