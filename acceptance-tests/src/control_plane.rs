//! etcd, kube-apiserver and kube-controller-manager on loopback.

use std::{fs, net::TcpListener, process::Command, sync::Mutex};

use tempfile::TempDir;

use crate::{Api, Authority, Endpoint, Running, eventually, pki, tools};

pub(crate) struct ControlPlane {
    pub authority: Authority,
    pub endpoint: Endpoint,
    api_server: Mutex<Option<Running>>,
    api_server_flags: Vec<String>,
    _others: [Running; 2],
    folder: TempDir,
}

impl ControlPlane {
    pub fn start() -> ControlPlane {
        let [etcd_port, peer_port, api_port] = free_ports();
        let authority = Authority::generate();
        let endpoint = Endpoint {
            server: format!("https://127.0.0.1:{api_port}"),
            ca_certificate: authority.certificate(),
            token: format!("CANARY-admin-{:x}", fastrand::u128(..)),
        };
        let folder = tools::temporary_folder();
        write_credentials(&folder, &authority, &endpoint);

        let etcd = Running::start(&mut command_in(&folder, "etcd", &etcd_flags(etcd_port, peer_port)));
        let api_server_flags = api_server_flags(etcd_port, api_port);
        let api_server = start_api_server(&folder, &api_server_flags, &endpoint);
        let controllers = Running::start(&mut command_in(&folder, "kube-controller-manager", &controller_flags()));
        let api_server = Mutex::new(Some(api_server));
        ControlPlane { authority, endpoint, api_server, api_server_flags, _others: [controllers, etcd], folder }
    }

    pub fn restart_api_server(&self) {
        let mut api_server = self.api_server.lock().expect("no earlier restart failed");
        *api_server = None;
        *api_server = Some(start_api_server(&self.folder, &self.api_server_flags, &self.endpoint));
    }
}

fn free_ports<const COUNT: usize>() -> [u16; COUNT] {
    // Below the range that outgoing connections use, so that none takes the port before its server does.
    let listen = || (0..1000).find_map(|_| TcpListener::bind(("127.0.0.1", fastrand::u16(20_000..32_000))).ok());
    let listeners = [(); COUNT].map(|()| listen().expect("loopback has a free port"));
    listeners.map(|listener| listener.local_addr().expect("the socket is bound").port())
}

fn write_credentials(folder: &TempDir, authority: &Authority, endpoint: &Endpoint) {
    let server = authority.server();
    let signer = pki::new_key();
    for (name, content) in [
        ("ca.crt", authority.certificate()),
        ("server.crt", server.certificate),
        ("server.key", server.key),
        ("signer.key", signer.serialize_pem()),
        ("signer.pub", signer.public_key_pem()),
        ("tokens.csv", format!("{},admin,admin,system:masters\n", endpoint.token)),
        ("kubeconfig", endpoint.kubeconfig().to_string()),
    ] {
        fs::write(folder.path().join(name), content).expect("the scratch folder is writable");
    }
}

fn command_in(folder: &TempDir, tool: &str, flags: &[String]) -> Command {
    let mut command = tools::command(tool);
    // Memory is plentiful and processor time is not.
    command.current_dir(folder).args(flags).env("GOGC", "300");
    command
}

fn start_api_server(folder: &TempDir, flags: &[String], endpoint: &Endpoint) -> Running {
    let mut server = Running::start(&mut command_in(folder, "kube-apiserver", flags));
    let api = Api::new(endpoint);
    eventually("the API server is ready", || {
        assert!(!server.has_ended(), "kube-apiserver stopped:\n{}", server.printed());
        api.is_ready()
    });
    server
}

fn flags(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

fn etcd_flags(port: u16, peer_port: u16) -> Vec<String> {
    flags(&format!(
        "--data-dir=etcd --unsafe-no-fsync --heartbeat-interval=20 --election-timeout=100
         --listen-client-urls=http://127.0.0.1:{port} --advertise-client-urls=http://127.0.0.1:{port}
         --listen-peer-urls=http://127.0.0.1:{peer_port} --initial-advertise-peer-urls=http://127.0.0.1:{peer_port}
         --initial-cluster=default=http://127.0.0.1:{peer_port}"
    ))
}

fn api_server_flags(etcd_port: u16, port: u16) -> Vec<String> {
    let mut flags = flags(&format!(
        "--etcd-servers=http://127.0.0.1:{etcd_port} --secure-port={port}
         --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
         --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt
         --token-auth-file=tokens.csv --authorization-mode=RBAC --allow-privileged
         --service-account-issuer=https://cluster.invalid --service-cluster-ip-range=10.96.0.0/16
         --service-account-key-file=signer.pub --service-account-signing-key-file=signer.key"
    ));
    // Older servers refuse to start with a feature or an API version that they do not know.
    if minor_version() >= 34 {
        flags.push("--feature-gates=MutatingAdmissionPolicy=true".to_owned());
        flags.push("--runtime-config=admissionregistration.k8s.io/v1beta1=true".to_owned());
    }
    flags
}

fn minor_version() -> u32 {
    let version = Running::start(tools::command("kube-apiserver").arg("--version")).finish().succeeded().text;
    version.split('.').nth(1).and_then(|minor| minor.parse().ok()).expect("the version reads like v1.34.3")
}

fn controller_flags() -> Vec<String> {
    // Without its lifecycle controller, the stand-in node needs no heartbeat.
    flags(
        "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=1000
         --service-account-private-key-file=signer.key --root-ca-file=ca.crt --controllers=*,-nodelifecycle",
    )
}
