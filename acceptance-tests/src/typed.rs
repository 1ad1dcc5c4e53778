//! Writes API objects as the blocks of the typed resources, in the spelling of hashicorp/kubernetes.

use std::{collections::HashMap, sync::LazyLock};

use base64::prelude::*;
use serde_json::Value;

use crate::hcl;

/// An argument or block of `kubernetes_deployment_v1`.
pub struct DeploymentPath {
    pub hcl: &'static str,
    /// Such as `list(string)`, or `block`.
    pub hcl_type: &'static str,
    /// With `[]` after each list of objects.
    pub api: &'static str,
    pub api_type: &'static str,
}

impl DeploymentPath {
    pub fn name(&self) -> &'static str {
        self.hcl.rsplit('.').next().unwrap_or_default()
    }

    pub fn is_block(&self) -> bool {
        self.hcl_type == "block"
    }

    /// File modes are octal strings in HCL.
    pub fn is_octal(&self) -> bool {
        matches!(self.name(), "mode" | "default_mode")
    }
}

/// Every settable path that has an API field, each block before its content.
pub fn deployment_paths() -> impl Iterator<Item = DeploymentPath> {
    include_str!("../data/deployment-paths.tsv").lines().filter(|line| !line.starts_with('#')).map(|line| {
        let [hcl, hcl_type, api, api_type] = line.split('\t').collect::<Vec<_>>().try_into().expect("four columns");
        DeploymentPath { hcl, hcl_type, api, api_type }
    })
}

/// The `metadata` and `spec` blocks of a Deployment. `write_string` is as in [`hcl::expression_with`].
pub fn deployment(object: &Value, write_string: &mut dyn FnMut(&str) -> String) -> String {
    blocks("metadata", &object["metadata"], write_string) + &blocks("spec", &object["spec"], write_string)
}

/// The arguments of a Secret. Text in `data` becomes `data`, and other bytes `binary_data`.
pub fn secret(object: &Value, write_string: &mut dyn FnMut(&str) -> String) -> String {
    let mut arguments = serde_json::Map::new();
    for (field, argument) in [("type", "type"), ("immutable", "immutable"), ("stringData", "string_data")] {
        arguments.extend(object.get(field).map(|value| (argument.to_owned(), value.clone())));
    }
    for (key, encoded) in object["data"].as_object().into_iter().flatten() {
        let bytes = encoded.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        let (argument, value) = match bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
            Some(text) if text.is_ascii() => ("data", text.into()),
            _ => ("binary_data", encoded.clone()),
        };
        arguments.entry(argument).or_insert(Value::Null)[key] = value;
    }
    let lines =
        arguments.iter().map(|(name, value)| format!("{name} = {}\n", hcl::expression_with(value, write_string)));
    lines.collect::<String>() + &blocks("metadata", &object["metadata"], write_string)
}

fn blocks(api_path: &str, value: &Value, write_string: &mut dyn FnMut(&str) -> String) -> String {
    static BY_API_PATH: LazyLock<HashMap<String, DeploymentPath>> =
        LazyLock::new(|| deployment_paths().map(|path| (path.api.replace("[]", ""), path)).collect());
    let Some(path) = BY_API_PATH.get(api_path) else {
        // Left as it is, for Terraform to refuse by name.
        let name = api_path.rsplit('.').next().unwrap_or_default();
        return if value.is_null() { String::new() } else { format!("{name} = {}\n", hcl::expression(value)) };
    };
    match value {
        Value::Number(mode) if path.is_octal() => {
            format!("{} = \"0{:o}\"\n", path.name(), mode.as_u64().expect("a mode is a whole number"))
        }
        _ if !path.is_block() => format!("{} = {}\n", path.name(), hcl::expression_with(value, write_string)),
        Value::Array(items) => items.iter().map(|item| blocks(api_path, item, write_string)).collect(),
        Value::Object(fields) => {
            let body = fields.iter().map(|(field, value)| blocks(&format!("{api_path}.{field}"), value, write_string));
            format!("{} {{\n{}}}\n", path.name(), body.collect::<String>())
        }
        _ => String::new(),
    }
}
