//! Runs the provider under real Terraform against a real API server.
