//! TLS settings and forward proxies.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use acceptance_tests::{Authority, Cli, Endpoint, Suite, runtime};
use tokio::{
    io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use super::{expect_connects, server_arguments, unconnected};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(the_server_is_verified_unless_insecure);
    suite.on_either_cli(http_and_socks_proxies);
}

fn the_server_is_verified_unless_insecure(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    scenario.env("KUBE_TOKEN", &proxy.endpoint.token);
    let stranger = Endpoint { ca_certificate: Authority::generate().certificate(), ..proxy.endpoint.clone() };
    let named = |name: &str| format!("{}tls_server_name = \"{name}\"", server_arguments(&proxy.endpoint));
    for arguments in [server_arguments(&stranger), named("other.invalid")] {
        scenario.provider(&arguments);
        scenario.failed_apply().says("certificate");
    }
    assert_eq!(proxy.take_requests().len(), 0);

    scenario.provider(&named(Authority::SERVER_NAME));
    expect_connects(&scenario);
    scenario.provider(&format!("host = \"{}\"\ninsecure = true", proxy.endpoint.server));
    scenario.expect_empty_plan();
}

fn http_and_socks_proxies(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let (address, tunnels) = start_forward_proxy(&proxy.endpoint);
    let uses_proxy = |endpoint: &Endpoint, arguments: &str| {
        scenario.connect(endpoint, arguments);
        scenario.plan();
        tunnels.swap(0, Ordering::SeqCst) > 0
    };
    let direct = &proxy.endpoint;
    let behind_proxy =
        &Endpoint { server: direct.server.replace("127.0.0.1", Authority::SERVER_NAME), ..direct.clone() };
    let http = format!("proxy_url = \"http://{address}\"");
    assert!(uses_proxy(direct, &http));
    assert!(uses_proxy(direct, &format!("proxy_url = \"socks5://{address}\"")));
    scenario.env("HTTPS_PROXY", &format!("http://{address}"));
    assert!(uses_proxy(behind_proxy, ""));
    assert!(!uses_proxy(direct, ""), "as for kubectl, loopback needs no proxy");
    scenario.env("NO_PROXY", "127.0.0.1");
    assert!(uses_proxy(direct, &http), "an explicit proxy_url beats NO_PROXY");
}

/// Speaks just enough CONNECT and SOCKS5 to lead every client to `upstream`. Returns its address and a count of tunnels.
fn start_forward_proxy(upstream: &Endpoint) -> (String, Arc<AtomicUsize>) {
    let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, tunnels) = (listener.local_addr().unwrap().to_string(), Arc::new(AtomicUsize::new(0)));
    let (upstream, counter) = (upstream.server.replace("https://", ""), tunnels.clone());
    runtime().spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            counter.fetch_add(1, Ordering::SeqCst);
            tokio::spawn(tunnel(BufReader::new(client), upstream.clone()));
        }
    });
    (address, tunnels)
}

async fn tunnel(mut client: BufReader<TcpStream>, upstream: String) -> io::Result<(u64, u64)> {
    const SOCKS5: u8 = 5;
    if client.read_u8().await? == SOCKS5 {
        let methods = client.read_u8().await?;
        client.read_exact(&mut vec![0; methods.into()]).await?;
        client.write_all(&[SOCKS5, 0]).await?;
        let request = client.fill_buf().await?.len();
        client.consume(request);
        client.write_all(&[SOCKS5, 0, 0, 1, 127, 0, 0, 1, 0, 0]).await?;
    } else {
        while client.read_line(&mut String::new()).await? > "\r\n".len() {}
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    }
    io::copy_bidirectional(&mut client, &mut TcpStream::connect(upstream).await?).await
}
