about: A new name that someone else has taken is refused at plan, before the old object is deleted.
setup:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}}
inputs: [object, text, yaml-body, write-only, bundle, bundle-write-only]
steps:
- until: {kubectl: get serviceaccount -o name, says: serviceaccount/default}
- config:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: ledger}, data: {level: low}}
  plan: create
- edit: {metadata: {name: taken}}
  plan: refused
  says: which someone else has made
  bundle_warns: Object already exists
- edit: {kind: ServiceAccount, metadata: {name: default}, data: null}
  plan: refused
  says: which someone else has made
  bundle_warns: Object already exists
- edit: {kind: ConfigMap, metadata: {name: ledger}, data: {level: low}}
  plan: none
