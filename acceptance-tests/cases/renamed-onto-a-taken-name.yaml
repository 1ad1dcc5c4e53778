about: A new name that someone else has taken is refused at plan, before the old object is deleted.
setup:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}}
steps:
- config:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: ledger}, data: {level: low}}
  plan: create
- edit: {metadata: {name: taken}}
  plan: refused
  says: which someone else has made
- edit: {metadata: {name: ledger}}
  plan: none
