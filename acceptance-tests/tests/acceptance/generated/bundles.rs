//! Random bundles go through rounds in which members come, go and change, in the configuration and by hand. A model
//! says what each plan must name, and what must exist afterwards.

use std::{collections::BTreeMap, ops::Range};

use acceptance_tests::{Change, Changes, Cli, Input, Kind, Scenario, hcl};
use fastrand::Rng;
use serde_json::{Value, json};

use super::specimen::Specimen;
use crate::objects::comparable;

const ROUNDS: usize = 6;
const CANDIDATES: usize = 9;
const KINDS: [Kind; 3] = [Kind::CONFIG_MAP, Kind::SECRET, Kind::DEPLOYMENT];

/// Live objects by id.
type Objects = BTreeMap<String, Value>;

pub fn evolve(seeds: Range<u64>, cli: Cli) {
    let scenario = Scenario::new(cli);
    let mut bundles: Vec<_> = seeds.map(|seed| Bundle::new(&scenario, seed)).collect();
    for _ in 0..ROUNDS {
        bundles.iter_mut().for_each(|bundle| bundle.disturb(&scenario));
        scenario.configure(&bundles.iter().map(|bundle| bundle.resource(&scenario)).collect::<String>());
        let before = live_objects(&scenario);
        scenario.plan();
        let plan = scenario.saved_plan();
        scenario.apply_saved();
        let after = live_objects(&scenario);
        for bundle in &mut bundles {
            let changes = Changes::in_plan(&plan, &bundle.address()).expect("the input is known");
            bundle.check(&scenario, &changes, &before, &after);
        }
    }

    scenario.destroy();
    let after = live_objects(&scenario);
    for candidate in bundles.iter().flat_map(|bundle| &bundle.candidates) {
        let stays = candidate.place == Place::Released || (candidate.place == Place::Member && candidate.is_kept);
        assert_eq!(after.contains_key(&candidate.id), stays, "after destroy, whether {}", candidate.story("exists"));
    }
}

fn live_objects(scenario: &Scenario) -> Objects {
    let mut objects = Objects::new();
    for kind @ Kind(api_version, name) in KINDS {
        for mut object in scenario.list(kind) {
            (object["apiVersion"], object["kind"]) = (api_version.into(), name.into());
            objects.insert(scenario.id(&object), object);
        }
    }
    objects
}

struct Bundle {
    seed: u64,
    input: Input,
    rng: Rng,
    candidates: Vec<Candidate>,
}

impl Bundle {
    fn new(scenario: &Scenario, seed: u64) -> Bundle {
        let mut rng = Rng::with_seed(seed);
        let candidate = |index: usize| {
            // Objects of different kinds share their names.
            let name = format!("seed-{seed}-{}", index / KINDS.len());
            let specimen = Specimen::new(KINDS[index % KINDS.len()].1, name, rng.fork());
            let id = scenario.id(&specimen.object());
            Candidate {
                specimen,
                id,
                place: Place::Absent,
                is_wanted: false,
                is_kept: rng.u8(..5) == 0,
                is_edited: false,
            }
        };
        let candidates = (0..CANDIDATES).map(candidate).collect();
        Bundle { seed, input: Input::BUNDLES[seed as usize % 2], rng, candidates }
    }

    fn address(&self) -> String {
        format!("kube_bundle.seed_{}", self.seed)
    }

    /// Lets something happen to each candidate, and reorders them.
    fn disturb(&mut self, scenario: &Scenario) {
        self.candidates.iter_mut().for_each(|candidate| candidate.disturb(scenario, &mut self.rng));
        self.rng.shuffle(&mut self.candidates);
        // An empty bundle is refused.
        if !self.candidates.iter().any(|candidate| candidate.is_wanted) {
            let candidate = &mut self.candidates[0];
            if candidate.place == Place::Released {
                candidate.delete_by_hand(scenario);
            }
            candidate.is_wanted = true;
        }
        // A plan that would replace a kept member is refused, so its user deletes it first.
        for candidate in self.candidates.iter_mut().filter(|candidate| candidate.is_kept) {
            let live = scenario.find(Kind::of(&candidate.specimen.object()), &candidate.specimen.name);
            if candidate.allowed_changes(scenario, live.as_ref()) == [Some(Change::Replace)] {
                candidate.delete_by_hand(scenario);
            }
        }
    }

    fn resource(&self, scenario: &Scenario) -> String {
        let wanted = self.candidates.iter().filter(|candidate| candidate.is_wanted);
        let members: Vec<_> = wanted.map(|candidate| candidate.specimen.object()).collect();
        let kept = self.candidates.iter().filter(|candidate| candidate.is_kept);
        let mut targets: Vec<_> = kept.map(Candidate::target).collect();
        targets.sort();
        let arguments = format!("keep = {}", hcl::expression(&json!(targets)));
        self.input.bundle(scenario, &format!("seed_{}", self.seed), &members, &arguments)
    }

    /// Holds a plan and its apply against the model, and moves the model on.
    fn check(&mut self, scenario: &Scenario, changes: &Changes, before: &Objects, after: &Objects) {
        for id in changes.all_ids() {
            assert!(self.candidates.iter().any(|candidate| candidate.id == *id), "{} plans for {id}", self.address());
        }
        let mut uids = json!({});
        for candidate in &mut self.candidates {
            let (before, after) = (before.get(&candidate.id), after.get(&candidate.id));
            let change = changes.of(&candidate.id);
            let allowed = candidate.allowed_changes(scenario, before);
            let complaint = format!("is planned as {change:?}, and not as one of {allowed:?}");
            assert!(allowed.contains(&change), "{}", candidate.story(&complaint));
            candidate.settle(scenario, change, before, after);
            if let (Place::Member, Some(after)) = (candidate.place, after) {
                uids[&candidate.id] = after["metadata"]["uid"].clone();
            }
        }
        assert_eq!(scenario.attributes(&self.address())["uids"], uids, "in the state of {}", self.address());
    }
}

/// Where the last apply, or a deletion by hand, left an object.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Absent,
    Member,
    /// Still in state, but not in the cluster.
    DeletedByHand,
    /// In the cluster, and no longer the bundle's.
    Released,
}

/// An object that is in its bundle some of the time.
struct Candidate {
    specimen: Specimen,
    id: String,
    place: Place,
    /// Whether the input has it.
    is_wanted: bool,
    /// Whether `keep` names it.
    is_kept: bool,
    /// Whether it has been edited, in the configuration or by hand, since the last apply.
    is_edited: bool,
}

impl Candidate {
    fn target(&self) -> String {
        format!("{}/{}", Kind::of(&self.specimen.object()).1, self.specimen.name)
    }

    fn story(&self, complaint: &str) -> String {
        format!("{} {complaint}, after:\n{}", self.id, self.specimen.history.join("\n"))
    }

    fn disturb(&mut self, scenario: &Scenario, rng: &mut Rng) {
        let mut one_in = |count: u8| rng.u8(..count) == 0;
        match self.place {
            Place::Member => {
                let (by_hand, in_configuration) = (one_in(4), one_in(3));
                if by_hand {
                    self.specimen.edit_by_hand(scenario);
                }
                if in_configuration {
                    self.specimen.mutate();
                }
                self.is_edited = by_hand || in_configuration;
                if one_in(7) {
                    self.delete_by_hand(scenario);
                }
                self.is_wanted = !one_in(4);
            }
            Place::Released if one_in(2) => self.delete_by_hand(scenario),
            Place::Released => {}
            Place::Absent | Place::DeletedByHand => self.is_wanted = !one_in(3),
        }
    }

    fn delete_by_hand(&mut self, scenario: &Scenario) {
        scenario.delete(Kind::of(&self.specimen.object()), &self.specimen.name);
        self.specimen.history.push("deleted by hand".to_owned());
        self.place = if self.place == Place::Member { Place::DeletedByHand } else { Place::Absent };
    }

    /// What a plan may say of it, given the live object.
    fn allowed_changes(&self, scenario: &Scenario, live: Option<&Value>) -> Vec<Option<Change>> {
        let leaving = Some(if self.is_kept { Change::Release } else { Change::Delete });
        match (self.place, self.is_wanted) {
            (Place::Absent | Place::Released, false) => return vec![None],
            (Place::DeletedByHand, false) => return vec![None, leaving],
            (Place::Member, false) => return vec![leaving],
            (Place::Member, true) => {}
            (_, true) => return vec![Some(Change::Create)],
        }
        let live = comparable(live.unwrap_or_else(|| panic!("{}", self.story("has vanished"))).clone());
        let fresh = self.specimen.fresh(scenario);
        let differs = |field: &&str| live[field] != fresh[field];
        let is_frozen = live["immutable"] == true && ["data", "binaryData", "immutable"].iter().any(differs);
        if is_frozen || differs(&"type") {
            vec![Some(Change::Replace)]
        } else if live != fresh {
            vec![Some(Change::Update)]
        } else if self.is_edited {
            // An edit can leave the object as it is, by spelling out a default, say.
            vec![None, Some(Change::Update)]
        } else {
            vec![None]
        }
    }

    /// Checks what the apply of `change` did to the object.
    fn settle(&mut self, scenario: &Scenario, change: Option<Change>, before: Option<&Value>, after: Option<&Value>) {
        self.place = match self.place {
            _ if self.is_wanted => Place::Member,
            Place::Member if self.is_kept => Place::Released,
            Place::Released => Place::Released,
            _ => Place::Absent,
        };
        self.is_edited = false;
        let event = if self.is_wanted { self.specimen.object().to_string() } else { "without it".to_owned() };
        self.specimen.history.push(format!("apply ({change:?}) {event}"));
        assert_eq!(after.is_some(), self.place != Place::Absent, "whether {}", self.story("exists"));
        let Some(after) = after else { return };

        let is_new = before.is_none_or(|before| before["metadata"]["uid"] != after["metadata"]["uid"]);
        assert_eq!(
            is_new,
            matches!(change, Some(Change::Create | Change::Replace)),
            "whether {}",
            self.story("is new")
        );
        let has_owner = after["metadata"]["annotations"]["terraform-provider-kube/owner"].is_string();
        assert_eq!(has_owner, self.is_wanted, "whether {}", self.story("has an owner"));
        if self.is_wanted {
            self.specimen.expect_like_fresh(scenario);
        } else {
            let content = before.cloned().map(comparable);
            assert_eq!(Some(comparable(after.clone())), content, "{}", self.story("was released and changed"));
        }
    }
}
