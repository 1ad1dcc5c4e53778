# A Secret, a Deployment that rolls when the Secret changes, and a Service in front. `make demo` applies this.

terraform {
  required_providers {
    kube = { source = "terraform.local/local/kube" }
  }
}

# Connects through KUBECONFIG or KUBE_CONFIG_PATH.
provider "kube" {}

variable "password" {
  type      = string
  sensitive = true
}

variable "namespace" {
  type    = string
  default = "default"
}

variable "image" {
  type    = string
  default = "nginx:1.29"
}

resource "kube_secret" "db" {
  metadata {
    name      = "db"
    namespace = var.namespace
  }

  # Write-only: never shown, never in state, and still tracked.
  string_data = { password = var.password }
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
        annotations = { db = kube_secret.db.revision }
      }

      spec {
        container {
          name  = "web"
          image = var.image

          env_from {
            secret_ref {
              name = kube_secret.db.name
            }
          }
        }
      }
    }
  }
}

resource "kube_manifest" "service" {
  namespace = var.namespace

  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "web" }
    spec = {
      selector = { app = "web" }
      ports    = [{ name = "http", port = 80 }]
    }
  }
}
