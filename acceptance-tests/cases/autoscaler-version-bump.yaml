about: Moving an autoscaler from v1 to v2 keeps it, and drops v1's CPU target.
steps:
- config:
  - apiVersion: autoscaling/v1
    kind: HorizontalPodAutoscaler
    metadata: {name: otter}
    spec:
      maxReplicas: 3
      targetCPUUtilizationPercentage: 50
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: otter}
  plan: create
- edit:
    apiVersion: autoscaling/v2
    spec:
      targetCPUUtilizationPercentage: null
      metrics:
      - type: Resource
        resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}
  plan: update
  live: {'.spec.metrics[*].resource.name': memory}
