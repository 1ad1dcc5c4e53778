resource "kube_secret" "db" {
  metadata {
    name      = "db"
    namespace = var.namespace
  }

  string_data = { user = "shop" }
}

data "kube_secret" "db" {
  name      = kube_secret.db.name
  namespace = kube_secret.db.namespace
}

output "user" {
  value     = data.kube_secret.db.data["user"]
  sensitive = true
}
