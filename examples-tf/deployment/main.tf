resource "kube_secret" "tls" {
  metadata {
    name      = "tls"
    namespace = var.namespace
  }

  string_data = { "tls.key" = "an example" }
}

resource "kube_deployment" "web" {
  metadata {
    name      = "web"
    namespace = var.namespace
  }

  spec {
    replicas = 2

    selector {
      match_labels = { app = "web" }
    }

    template {
      metadata {
        labels      = { app = "web" }
        annotations = { tls = kube_secret.tls.revision } # rolls the pods when the Secret changes
      }

      spec {
        container {
          name  = "web"
          image = var.image

          resources {
            requests = { cpu = "0.1", memory = "64Mi" }
          }

          volume_mount {
            name       = "files"
            mount_path = "/run/files"
          }
        }

        volume {
          name = "files"

          projected {
            default_mode = "0440"

            sources {
              secret {
                name = kube_secret.tls.name
              }
            }
          }
        }
      }
    }
  }
}
