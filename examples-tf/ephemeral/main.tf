resource "kube_secret" "db" {
  metadata {
    generate_name = "db-"
    namespace     = var.namespace
  }

  string_data = { password = "an example" }
}

resource "kube_manifest" "robot" {
  namespace = var.namespace
  manifest  = { apiVersion = "v1", kind = "ServiceAccount", metadata = { generateName = "robot-" } }
}
