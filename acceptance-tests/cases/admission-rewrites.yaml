about: Admission raises a request and adds a variable on every write.
needs_feature_gates: true
setup:
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicy
  metadata: {name: floor-SCENARIO}
  spec:
    matchConstraints:
      namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: SCENARIO}
      resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments]
    failurePolicy: Fail
    reinvocationPolicy: Never
    mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: 'Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{containers:
          [Object.spec.template.spec.containers{name: "main", resources: Object.spec.template.spec.containers.resources{requests:
          {"cpu": "250m"}}, env: [Object.spec.template.spec.containers.env{name: "INJECTED", value: "yes"}]}]}}}}'}
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: floor-SCENARIO}
  spec: {policyName: floor-SCENARIO}
steps:
- until:
    kubectl: create deployment probe --image=main --dry-run=server -o yaml
    says: INJECTED
- config:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: otter
    spec:
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - name: main
            image: registry.invalid/otter:1
            env:
            - {name: MODE, value: calm}
            resources:
              requests: {cpu: 10m}
  plan: create
- config:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: otter
    spec:
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - name: main
            image: registry.invalid/otter:2
            env:
            - {name: MODE, value: calm}
            resources:
              requests: {cpu: 10m}
  plan: update
  live: {'.spec.template.spec.containers[0].resources.requests.cpu': 250m}
