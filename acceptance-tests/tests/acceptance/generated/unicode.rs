//! Every Unicode scalar value that Terraform leaves alone arrives byte for byte: in a ConfigMap, an annotation and a
//! Secret, by a create and by an update. Terraform itself changes those that are not in NFC.

use std::{iter, ops::Range};

use acceptance_tests::{Cli, Input, Kind, Scenario, Suite, Variant};
use serde_json::{Value, json};
use unicode_normalization::{IsNormalized, char::canonical_combining_class, is_nfc, is_nfc_quick};

use crate::objects::{config_map, live_secret, merged, secret};

const BASIC_PLANE: Range<u32> = 0..0x1_0000;
const OTHER_PLANES: Range<u32> = 0x1_0000..0x11_0000;
/// Scalar values in one object. An object's annotations may hold 256 KiB.
const SHARE: u32 = 0x8000;

pub fn register(suite: &mut Suite) {
    suite.through(&[&Input::ALL[..], &Input::BUNDLES].concat(), the_basic_plane_arrives);
    suite.on_either_cli(the_basic_plane_arrives_from_json_text);
    suite.on_either_cli(the_other_planes_arrive);
}

fn the_basic_plane_arrives(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    create_and_update(&scenario, BASIC_PLANE, |objects| {
        if input.is_bundle() {
            return input.bundle(&scenario, "all", objects, "");
        }
        let resource = |(index, object)| input.resource(&scenario, &format!("object_{index}"), object, "");
        objects.iter().enumerate().map(resource).collect()
    });
}

/// `yamlencode` escapes much that JSON does not.
fn the_basic_plane_arrives_from_json_text(cli: Cli) {
    let scenario = Scenario::new(cli);
    create_and_update(&scenario, BASIC_PLANE, |objects| bundle_of_json_files(&scenario, objects));
}

/// They are 4 MiB, which only a write-only input keeps out of plan and state.
fn the_other_planes_arrive(cli: Cli) {
    let scenario = Scenario::new(cli);
    create_and_update(&scenario, OTHER_PLANES, |objects| bundle_of_json_files(&scenario, objects));
}

fn bundle_of_json_files(scenario: &Scenario, objects: &[Value]) -> String {
    for (index, object) in objects.iter().enumerate() {
        scenario.write(&format!("objects/{index}.json"), object.to_string());
    }
    r#"resource "kube_bundle" "all" {
         namespace    = local.namespace
         manifests_wo = [for name in fileset(".", "objects/*") : file(name)]
       }"#
    .to_owned()
}

fn create_and_update(scenario: &Scenario, scalars: Range<u32>, configuration: impl Fn(&[Value]) -> String) {
    for heading in ["created", "updated"] {
        let starts = scalars.clone().step_by(SHARE as usize);
        let texts: Vec<_> =
            starts.map(|start| (format!("from-{start:x}"), text(heading, start..start + SHARE))).collect();
        let objects = texts.iter().flat_map(|(name, text)| {
            let annotated = merged(config_map(name, text), json!({"metadata": {"annotations": {"note": text}}}));
            [annotated, secret(name, json!({"pin": text}))]
        });
        scenario.configure(&configuration(&objects.collect::<Vec<_>>()));
        scenario.run(&["apply", "-auto-approve"]).succeeded();

        for (name, text) in &texts {
            let live = scenario.get(Kind::CONFIG_MAP, name);
            expect_same(&live["data"]["level"], text, "ConfigMap");
            expect_same(&live["metadata"]["annotations"]["note"], text, "annotation");
            expect_same(&live_secret(scenario, name)["pin"], text, "Secret");
        }
    }
    scenario.expect_empty_plan();
}

/// The scalar values that are in NFC, with a space before each that might combine with what precedes it.
fn text(heading: &str, scalars: Range<u32>) -> String {
    let mut text = heading.to_owned();
    for character in scalars.filter_map(char::from_u32) {
        match is_nfc_quick(iter::once(character)) {
            IsNormalized::No => {}
            IsNormalized::Yes if canonical_combining_class(character) == 0 => text.push(character),
            _ => text.extend([' ', character]),
        }
    }
    assert!(is_nfc(&text));
    text
}

/// Names the first scalar value that differs, since the texts are too long to print.
fn expect_same(live: &Value, sent: &str, place: &str) {
    let live = live.as_str().unwrap_or_default();
    let difference = iter::zip(sent.chars(), live.chars()).find(|(sent, live)| sent != live);
    assert_eq!(difference, None, "sent and arrived, in the {place}");
    assert_eq!(live.len(), sent.len(), "bytes in the {place}");
}
