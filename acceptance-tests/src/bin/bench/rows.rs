//! The pieces of work, and who is timed on each.

use clap::ValueEnum;

use crate::{
    Options, choose,
    contender::Contender::{self, *},
    objects::{self, Object},
    trial::Step,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, ValueEnum)]
pub enum RowName {
    One,
    ConfigMaps,
    Secrets,
    WriteOnly,
    Deployments,
    ReadSecrets,
    ReadObjects,
    ReadList,
    Memory,
    SmallBundle,
    LargeBundle,
    Folder,
}

pub struct Row {
    pub name: RowName,
    pub title: String,
    /// Those that go first are in front.
    pub objects: Vec<Object>,
    /// Timed unless others are asked for. A peer is in front, so that each later line can show its ratio.
    pub contenders: Vec<Contender>,
    /// Timed unless others are asked for.
    pub steps: &'static [Step],
}

impl Row {
    /// The usual contenders, and then those that take any text.
    pub fn possible_contenders(&self) -> Vec<Contender> {
        let takes_text = [KubectlManifest, Manifest, YamlBody, ManifestWo, Bundle, BundleWo, Alone, Kubectl];
        let others = takes_text.into_iter().filter(|it| !self.contenders.contains(it) && !self.contenders[0].reads());
        let mut all: Vec<_> = self.contenders.iter().copied().chain(others).collect();
        all.sort_by_key(|contender| !contender.is_peer());
        all
    }

    pub fn possible_steps(&self, contender: Contender) -> &'static [Step] {
        use Step::*;
        match contender {
            _ if contender.reads() => &[Plan],
            Kubectl => &[Apply, Plan],
            Alone | Bundle | BundleWo | IdleManifest | IdleSecret | IdleDeployment => {
                &[Apply, Plan, PlanOne, PlanAll, Destroy]
            }
            _ => Step::value_variants(),
        }
    }
}

pub fn chosen(options: &Options) -> impl Iterator<Item = Row> {
    let all = RowName::value_variants();
    let usual: Vec<_> = all.iter().copied().filter(|it| (*it == RowName::Folder) == options.folder.is_some()).collect();
    choose(&options.rows, all, &usual).into_iter().map(|name| build(name, options))
}

fn build(name: RowName, options: &Options) -> Row {
    use objects::{config_maps, deployments, secrets};
    let count = |usual| options.count.unwrap_or(usual);
    let (what, objects, contenders) = match name {
        RowName::One => ("ConfigMap", config_maps(1), vec![KubectlManifest, Manifest, IdleManifest, Alone, Kubectl]),
        RowName::ConfigMaps => (
            "ConfigMaps",
            config_maps(count(300)),
            vec![KubectlManifest, Manifest, ManifestWo, IdleManifest, Alone, Kubectl],
        ),
        RowName::Secrets => ("Secrets", secrets(count(300)), vec![PeerSecret, Secret, IdleSecret]),
        RowName::WriteOnly => ("write-only Secrets", secrets(count(100)), vec![PeerSecretWo, SecretWo]),
        RowName::Deployments => {
            ("Deployments", deployments(count(100)), vec![PeerDeployment, Deployment, IdleDeployment])
        }
        RowName::ReadSecrets => ("Secrets, read", secrets(count(100)), vec![PeerReadSecret, ReadSecret]),
        RowName::ReadObjects => ("ConfigMaps, read", config_maps(count(100)), vec![PeerReadObject, ReadObject]),
        RowName::ReadList => ("ConfigMaps, listed", config_maps(count(100)), vec![PeerReadList, ReadList]),
        RowName::Memory => ("ConfigMaps", config_maps(count(1000)), vec![Manifest]),
        RowName::SmallBundle => ("ConfigMaps", config_maps(count(500)), vec![BundleWo]),
        RowName::LargeBundle => ("ConfigMaps", config_maps(count(500) * 10), vec![BundleWo]),
        RowName::Folder => {
            let mut objects = objects::read(options.folder.as_ref().expect("this row requires --folder"));
            assert!(!objects.is_empty(), "the folder holds no manifests");
            objects.sort_by_key(|object| !object.goes_first());
            ("objects of the folder", objects, vec![KubectlManifest, Manifest, BundleWo, Alone, Kubectl])
        }
    };
    let steps = match name {
        RowName::Memory | RowName::SmallBundle | RowName::LargeBundle => &[Step::Apply, Step::Plan],
        _ => Step::value_variants(),
    };
    Row { name, title: format!("{} {what}", objects.len()), objects, contenders, steps }
}
