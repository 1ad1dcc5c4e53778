ephemeral "kube_secret" "db" {
  name      = kube_secret.db.name
  namespace = kube_secret.db.namespace
}

# The value passes through neither the plan nor the state.
resource "kube_secret" "copy" {
  metadata {
    name      = "copy"
    namespace = var.namespace
  }

  string_data = ephemeral.kube_secret.db.data
}
