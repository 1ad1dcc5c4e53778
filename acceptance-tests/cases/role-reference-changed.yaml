about: A RoleBinding cannot change its role. Its defaulted apiGroups are no difference.
steps:
- config:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: readers}
    roleRef: {kind: Role, name: one}
    subjects:
    - {kind: User, name: reader}
  plan: create
- edit: {roleRef: {name: two}}
  plan: replace
  says: roleRef
  live: {.roleRef.name: two}
