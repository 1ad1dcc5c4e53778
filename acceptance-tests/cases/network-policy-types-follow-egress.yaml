about: The policy types that the server derived follow the first egress rule in, and the last one out.
steps:
- config:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: fence}
    spec:
      podSelector: {}
      ingress: [{}]
  plan: create
- edit: {spec: {egress: [{ports: [{port: 53}]}]}}
  plan: update
  live: {.spec.policyTypes: '["Ingress","Egress"]'}
- edit: {spec: {egress: null}}
  plan: update
  live: {.spec.policyTypes: '["Ingress"]'}
