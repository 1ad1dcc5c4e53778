resource "kube_secret" "db" {
  metadata {
    name      = "db"
    namespace = var.namespace
  }

  string_data = {
    user     = "shop"
    password = var.password
  }
}

# uuid() differs on every run. The pin keeps the first value until it is raised.
resource "kube_secret" "cookie" {
  metadata {
    name      = "cookie"
    namespace = var.namespace
  }

  string_data          = { key = uuid() }
  string_data_revision = 1
}
