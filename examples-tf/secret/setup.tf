terraform {
  required_providers {
    kube = { source = "terraform.local/local/kube" }
  }
}

variable "namespace" {
  type    = string
  default = "default"
}

variable "password" {
  type      = string
  sensitive = true
  ephemeral = true
}
