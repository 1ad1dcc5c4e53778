about: An ignored field that the new type forbids is no reason to replace a Service.
steps:
- config:
  - apiVersion: v1
    kind: Service
    metadata: {name: otter}
    spec:
      type: LoadBalancer
      ports:
      - {port: 80}
  plan: create
- kubectl: patch service otter -p '{"spec":{"loadBalancerSourceRanges":["192.0.2.0/24"]}}'
- edit: {spec: {type: NodePort}}
  options: {ignore_fields: [spec.loadBalancerSourceRanges]}
  plan: refused
  says: is ignored or not configured
