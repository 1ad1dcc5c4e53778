//! Brings existing objects under a resource: import, `moved` and `terraform query`.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::apply::set_versions;
use super::{AS_FOUND, Adapter, Inputs, Moved, Private, Single, metadata};
use crate::cluster::Age;
use crate::engine::{Memo, Origin};
use crate::object::kinds::SECRET;
use crate::object::{Json, Key, Kind, ObjectId, Problem, Reference, Stamp, extract, items, members, meta};
use crate::provider::arguments::empty_map;
use crate::provider::private;
use crate::provider::reading::{select, with_kind, with_selection};
use crate::terraform::{
    Block, Diagnostic, Diagnostics, ImportBy, Instance, Listed, Listing, Role, Schema, Step, Type, Value,
};

pub fn identity_block<A: Adapter>() -> Block {
    let block = Block::default().required("name", Type::String, "The object's name.").optional(
        "namespace",
        Type::String,
        "Default `default`, if the kind has namespaces.",
    );
    match A::KIND {
        Some(_) => {
            block.optional("api_version", Type::String, "Not needed.").optional("kind", Type::String, "Not needed.")
        }
        None => block
            .required("kind", Type::String, "The object's kind.")
            .optional("group", Type::String, "Its API group; empty for the core group.")
            .optional("api_version", Type::String, "In place of `group`, the version to import it in. It is not kept."),
    }
}

pub fn list_block<A: Adapter>() -> Block {
    let block = with_selection(Block::new(format!(
        "Finds objects to import as `{}`. Those that a controller owns are left out.",
        A::NAME
    )));
    if A::KIND.is_some() { block } else { with_kind(block) }
}

/// Stands for whatever content the object had, until an apply changes it.
pub fn revision_as_found(live: &Json) -> String {
    Key::public().token("found", meta(live, "uid"))
}

impl<A: Adapter> Single<A> {
    fn reference(by: ImportBy) -> Result<Reference, Problem> {
        let typed = |namespace, name: &str| {
            A::KIND.and_then(|(api_version, kind)| Reference::new(api_version, kind, namespace, name))
        };
        let reference = match by {
            ImportBy::Id(id) => match id.trim().split('/').collect::<Vec<_>>()[..] {
                [name] if A::KIND.is_some() && !name.contains('=') => typed(None, name),
                [namespace, name] if A::KIND.is_some() && !id.contains('=') && !id.starts_with(char::is_uppercase) => {
                    typed(Some(namespace), name)
                }
                _ => Reference::parse(&id),
            },
            ImportBy::Identity(identity) => {
                let text = |name| identity.get(name).text();
                let (namespace, name) = (text("namespace"), text("name").unwrap_or_default());
                let in_group = text("group").map_or("v1".to_owned(), |group| format!("{group}/v1"));
                let any_version = || {
                    Some(Reference { api_version: None, ..Reference::new(&in_group, text("kind")?, namespace, name)? })
                };
                match text("api_version").zip(text("kind")) {
                    Some((api_version, kind)) => Reference::new(api_version, kind, namespace, name),
                    None if A::KIND.is_some() => typed(namespace, name),
                    None => any_version(),
                }
            }
        };
        let fits =
            |it: &Reference| A::KIND.is_none_or(|(api_version, kind)| it.id.kind == Kind::new(api_version, kind));
        let forms = match A::KIND {
            Some((_, kind)) => format!("a {kind} as namespace/name"),
            None => {
                "Kind.group/namespace/name, such as Deployment.apps/shop/web, ConfigMap/shop/settings or Namespace/shop"
                    .to_owned()
            }
        };
        let detail =
            format!("{} imports {forms}. It also takes the ids of kubernetes_manifest and kubectl_manifest.", A::NAME);
        reference.filter(fits).ok_or_else(|| Problem::new("Invalid import id", detail))
    }

    fn with_computed(&self, mut state: Value, id: &ObjectId, uid: &str, owner: &str) -> Value {
        self.set_known_identity(&mut state, id);
        state.set("uid", uid);
        state.set("owner", owner);
        state.set("drift", empty_map());
        state.set("unfinished", false);
        state
    }

    fn state_of(&self, live: &Json) -> Value {
        let owner = Stamp::of(live).map(|stamp| stamp.owner).unwrap_or_default();
        let mut state = self.with_computed(
            self.adapter.arguments(&extract::configuration(live)),
            &ObjectId::of(live),
            meta(live, "uid"),
            &owner,
        );
        state.set("revision", revision_as_found(live));
        A::WAIT.into_iter().for_each(|(name, _)| state.set(name, true));
        metadata(&mut state).into_iter().for_each(|metadata| set_versions(metadata, live));
        Self::set_found_keys(&mut state, live);
        state
    }

    pub(super) fn set_found_keys(state: &mut Value, live: &Json) {
        if let Some(attribute) = A::PARTS.filter(|_| A::KIND.is_some() && Kind::of(live).is(SECRET)) {
            state.set(attribute, members(&live["data"]).map(|(key, _)| (key.as_str(), AS_FOUND)).collect::<Value>());
        }
    }
}

#[async_trait]
impl<A: Adapter> Listing for Single<A> {
    fn identity_schema(&self) -> &Schema {
        &self.identity_schema
    }

    fn identity(&self, state: &Value) -> Value {
        let Ok(tracked) = self.tracked(state, &Memo::default()) else { return Value::Null };
        let ObjectId { kind, namespace, name } = tracked.id;
        let api_version = A::KIND.map(|(api_version, _)| api_version).into();
        Value::object([
            ("api_version", api_version),
            ("group", kind.group.into()),
            ("kind", kind.name.into()),
            ("namespace", namespace.into()),
            ("name", name.into()),
        ])
    }

    async fn import(&self, by: ImportBy, diagnostics: &Diagnostics) -> Result<Instance, Diagnostic> {
        let sighting = self.engine.find(&Self::reference(by)?, Age::Recent, &[], None, diagnostics).await?;
        let state = self.state_of(&sighting.live);
        let mut private = Private::default();
        let inputs = Inputs { arguments: &state, prior: &Value::Null, private: &private, withheld: &BTreeSet::new() };
        if let Some(desired) = self.adapter.desired(&inputs)? {
            private.memo = self.engine.assume(
                Memo { origin: Origin::Imported, ..Memo::default() },
                &desired,
                &sighting,
                &self.options(&state)?,
            );
        }
        self.engine.keep_for_refresh(sighting);
        Ok(Instance { state, private: private::encode(&private) })
    }

    fn move_from(&self, type_name: &str, state_json: &[u8], _: &Diagnostics) -> Result<Instance, Diagnostic> {
        let unsupported = || {
            Problem::new(
                "Cannot move from this type",
                format!("{} cannot take over from {type_name}. Use a removed block and an import block.", A::NAME),
            )
        };
        let Moved { arguments, id, api_version, uid } =
            self.adapter.convert_peer(type_name, state_json).ok_or_else(unsupported)??;
        let mut state = self.with_computed(arguments, &id, &uid, "");
        state.set("revision", revision_as_found(&serde_json::json!({"metadata": {"uid": uid}})));
        metadata(&mut state).into_iter().for_each(|metadata| metadata.set("uid", uid.as_str()));
        let blank = Private { memo: Memo::blank(&api_version, Origin::Moved), ..Private::default() };
        let sources = self.adapter.sources(&Inputs {
            arguments: &state,
            prior: &Value::Null,
            private: &blank,
            withheld: &BTreeSet::new(),
        });
        if let Some(attribute) = A::PARTS.filter(|_| A::KIND.is_some()) {
            state.set(attribute, sources.values().flatten().map(|key| (key.as_str(), AS_FOUND)).collect::<Value>());
        }
        Ok(Instance { state, private: private::encode(&Private { sources, ..blank }) })
    }

    fn generate_config(&self, mut state: Value) -> Value {
        self.schema
            .block
            .names(Role::Computed)
            .chain(["namespace"])
            .chain(A::WAIT.map(|(name, _)| name))
            .for_each(|name| state.set(name, Value::Null));
        if let Some(metadata) = state.at_mut(&["metadata".into(), Step::Index(0)]) {
            ["uid", "generation", "resource_version"].into_iter().for_each(|name| metadata.set(name, Value::Null));
        }
        state
    }

    fn list_schema(&self) -> &Schema {
        &self.list_schema
    }

    async fn list(&self, config: &Value, limit: usize, _: &Diagnostics) -> Result<Vec<Listed>, Diagnostic> {
        let found = select(&self.engine, config, A::KIND).await?;
        let is_free =
            |live: &&Json| !items(&live["metadata"]["ownerReferences"]).iter().any(|owner| owner["controller"] == true);
        let listed = |live: &Json| Listed { display_name: ObjectId::of(live).to_string(), state: self.state_of(live) };
        Ok(found.iter().filter(is_free).take(limit).map(listed).collect())
    }
}
