about: An edited replicas is sent even while an autoscaler targets the object.
setup:
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: otter}
  spec:
    maxReplicas: 9
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: otter}
steps:
- config:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: otter}
    spec:
      replicas: 2
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - {name: main, image: 'registry.invalid/otter:1'}
  plan: create
- kubectl: >-
    patch deployment otter --subresource=scale --field-manager=kube-controller-manager --type=merge
    -p '{"spec":{"replicas":4}}'
- edit: {spec: {replicas: 3}}
  plan: update
  live: {.spec.replicas: '3'}
