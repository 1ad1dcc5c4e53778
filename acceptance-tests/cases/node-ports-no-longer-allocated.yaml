about: A load balancer that stops allocating node ports gives up those it had, and keeps one that is configured.
steps:
- config:
  - apiVersion: v1
    kind: Service
    metadata: {name: otter}
    spec:
      type: LoadBalancer
      loadBalancerClass: zoo.example/none
      ports:
      - {name: web, port: 80}
      - {name: fixed, port: 81, nodePort: NODE_PORT}
  plan: create
- edit: {spec: {allocateLoadBalancerNodePorts: false}}
  plan: update
  live: {'.spec.ports[*].nodePort': 'NODE_PORT'}
