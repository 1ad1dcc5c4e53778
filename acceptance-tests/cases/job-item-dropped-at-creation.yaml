about: A list item that admission drops from a new Job does not make a new label a reason to run it again.
needs_feature_gates: true
setup:
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicy
  metadata: {name: drop-SCENARIO}
  spec:
    matchConstraints:
      namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: SCENARIO}
      resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}
    failurePolicy: Fail
    reinvocationPolicy: Never
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(object.spec.template.spec.containers[0].env)
          ? [JSONPatch{op: "remove", path: "/spec/template/spec/containers/0/env/1"}]
          : [JSONPatch{op: "add", path: "/metadata/labels", value: {"policy": "ACTIVE"}}]
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: drop-SCENARIO}
  spec: {policyName: drop-SCENARIO}
steps:
- until: {kubectl: create job probe --image=main --dry-run=server -o yaml, says: ACTIVE}
- config:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: otter}
    spec:
      suspend: true
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: main
            image: registry.invalid/otter:1
            env:
            - {name: MODE, value: calm}
            - {name: DEBUG, value: all}
  plan: create
  live: {'.spec.template.spec.containers[0].env[*].name': MODE}
- edit: {metadata: {labels: {tier: web}}}
  plan: update
  live: {.metadata.labels.tier: web}
