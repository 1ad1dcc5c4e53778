about: The server drops an empty egress and defaults a protocol inside an atomic list. Neither is a difference.
steps:
- config:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: fence}
    spec:
      podSelector: {}
      egress: []
      ingress:
      - ports: [{port: 80}]
  plan: create
- plan: none
  live: {.metadata.generation: '1'}
- kubectl: >-
    patch networkpolicy fence --type=json -p
    '[{"op":"replace","path":"/spec/ingress/0/ports/0/protocol","value":"UDP"}]'
- plan: update
  live: {'.spec.ingress[0].ports[0].protocol': TCP}
