resource "kube_deployment" "api" {
  metadata {
    name      = "api"
    namespace = var.namespace
  }

  spec {
    selector {
      match_labels = { app = "api" }
    }

    template {
      metadata {
        labels = { app = "api" }
      }

      spec {
        container {
          name  = "api"
          image = var.image # only the first image; the pipeline sets the later ones
        }
      }
    }
  }

  ignore_fields = ["spec.template.spec.containers[name=api].image"]
}
