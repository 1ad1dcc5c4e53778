about: Admission refuses a Secret update; the error gives the reason and no value.
setup:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: no-secret-edits-SCENARIO}
  spec:
    matchConstraints:
      objectSelector:
        matchLabels: {zoo.example/guard: SCENARIO}
      resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [secrets]
    validations:
    - {expression: object.data == oldObject.data, message: changes are frozen}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: no-secret-edits-SCENARIO}
  spec:
    policyName: no-secret-edits-SCENARIO
    validationActions: [Deny]
steps:
- config:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: locker
      labels: {zoo.example/guard: SCENARIO}
    data: {pin: Q0FOQVJZLW9uZQ==}
  plan: create
- until:
    kubectl: patch secret locker --dry-run=server -p '{"stringData":{"pin":"probe"}}'
    says: changes are frozen
- config:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: locker
      labels: {zoo.example/guard: SCENARIO}
    data: {pin: Q0FOQVJZLXR3bw==}
  plan: refused
  says: changes are frozen
