//! The benchmark's floor: a provider with our schemas that does nothing.
//!
//! It makes no request, keeps no private data, and computes only what names an object. So no provider with the same
//! interface can be faster.

use std::error::Error;

use async_trait::async_trait;
use terraform_provider_kube::plugin::{Mode, serve};
use terraform_provider_kube::provider::KubeProvider;
use terraform_provider_kube::terraform::{
    Catalog, Change, Diagnostic, Diagnostics, Instance, Listing, Plan, PlanRequest, Provider, Resource, Schema, Value,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// With values no longer than real ones.
const COMPUTED: [(&str, &str); 4] = [
    ("name", "bench"),
    ("namespace", "default"),
    ("revision", "0123456789abcdef"),
    ("uid", "01234567-89ab-cdef-0123-456789abcdef"),
];

struct IdleProvider {
    real: &'static KubeProvider,
    catalog: Catalog,
}

#[async_trait]
impl Provider for IdleProvider {
    fn schema(&self) -> &Schema {
        self.real.schema()
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    async fn configure(&self, _: &Value) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn stop(&self) {}

    fn close(&self) {}
}

struct IdleResource {
    real: &'static dyn Resource,
    id: &'static str,
}

#[async_trait]
impl Resource for IdleResource {
    fn schema(&self) -> &Schema {
        self.real.schema()
    }

    fn validate(&self, _: Value, _: &Diagnostics) {}

    fn upgrade(&self, _: &mut Value) {}

    async fn read(&self, current: Instance, _: &Diagnostics) -> Result<Instance, Diagnostic> {
        Ok(current)
    }

    async fn plan(&self, request: PlanRequest, _: &Diagnostics) -> Result<Plan, Diagnostic> {
        let mut state = request.config;
        COMPUTED.into_iter().chain([("id", self.id)]).for_each(|(name, value)| state.set(name, value));
        Ok(Instance { state, private: Vec::new() }.into())
    }

    async fn apply(&self, change: Change, _: &Diagnostics) -> Result<Instance, Diagnostic> {
        Ok(Instance { state: change.planned, private: Vec::new() })
    }

    fn listing(&self) -> Option<&dyn Listing> {
        self.real.listing()
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let real: &'static KubeProvider = Box::leak(Box::default());
    let mut catalog = Catalog::default();
    for (name, resource) in &real.catalog().resources {
        let id = if *name == "kube_manifest" { "ConfigMap/default/bench" } else { "default/bench" };
        catalog.resources.insert(name, Box::new(IdleResource { real: resource.as_ref(), id }));
    }
    serve(IdleProvider { real, catalog }, Mode::Plugin).await
}
