ephemeral "kube_service_account_token" "robot" {
  name               = kube_manifest.robot.name
  namespace          = kube_manifest.robot.namespace
  expiration_seconds = 3600
}

resource "kube_secret" "token" {
  metadata {
    name      = "token"
    namespace = var.namespace
  }

  # Each run gets a new token, so the pin says when to store one.
  string_data          = { token = ephemeral.kube_service_account_token.robot.token }
  string_data_revision = 1
}
