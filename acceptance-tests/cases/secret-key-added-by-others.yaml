about: Another writer's key in a Secret is theirs. It is no drift, survives updates and never reaches the state.
steps:
- config:
  - apiVersion: v1
    kind: Secret
    metadata: {name: locker}
    data: {pin: Q0FOQVJZLW9uZQ==, raw: /wD+}
  plan: create
- kubectl: patch secret locker -p '{"stringData":{"theirs":"CANARY-hand"}}'
- plan: none
- kubectl: patch secret locker -p '{"stringData":{"pin":"CANARY-hand"}}'
- edit: {data: {raw: null}}
  plan: update
  live: {.data.theirs: Q0FOQVJZLWhhbmQ=, .data.pin: Q0FOQVJZLW9uZQ==, .data.raw: ''}
