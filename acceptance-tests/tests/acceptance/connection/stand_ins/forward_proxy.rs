//! A proxy that speaks just enough HTTP and SOCKS5 to lead every client to one server.

use base64::prelude::*;
use tokio::{
    io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use super::{
    Log, Tls,
    server::{Io, listen},
};

const SOCKS5: u8 = 5;

type Client = BufReader<Box<dyn Io>>;

/// Returns the proxy's host and port. Whatever a client asks for, it gets the server at the URL `upstream`.
pub fn start_forward_proxy(name: &'static str, tls: Tls, upstream: &str, log: &Log) -> String {
    let (upstream, log) = (upstream.split_once("://").unwrap().1.to_owned(), log.clone());
    listen(move |stream| {
        let (tls, upstream, log) = (tls.clone(), upstream.clone(), log.clone());
        async move {
            let mut client = BufReader::new(tls.accept(stream).await?.0);
            let mut server = TcpStream::connect(upstream).await?;
            server.set_nodelay(true)?;
            let asked = match client.fill_buf().await?.first() {
                Some(&SOCKS5) => greet_in_socks(&mut client).await?,
                _ => greet_in_http(&mut client, &mut server).await?,
            };
            log.note(format!("{name}: {asked}."));
            io::copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
    })
}

async fn greet_in_http(client: &mut Client, server: &mut TcpStream) -> io::Result<String> {
    let mut head = String::new();
    while client.read_line(&mut head).await? > "\r\n".len() {}
    if head.starts_with("CONNECT ") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    } else {
        server.write_all(head.as_bytes()).await?;
    }
    let headers = head.lines().filter_map(|line| line.split_once(": Basic "));
    let login = headers
        .filter(|(name, _)| name.eq_ignore_ascii_case("proxy-authorization"))
        .map(|(_, login)| format!(" as {}", String::from_utf8_lossy(&BASE64_STANDARD.decode(login).unwrap())));
    Ok(head.split([' ', '?']).take(2).collect::<Vec<_>>().join(" ") + &login.collect::<String>())
}

async fn greet_in_socks(client: &mut Client) -> io::Result<String> {
    const PASSWORD: u8 = 2;
    const IPV4: u8 = 1;
    client.read_u8().await?;
    let mut login = String::new();
    if read_counted(client).await?.contains(char::from(PASSWORD)) {
        client.write_all(&[SOCKS5, PASSWORD]).await?;
        client.read_u8().await?;
        login = format!(" as {}:{}", read_counted(client).await?, read_counted(client).await?);
        client.write_all(&[1, 0]).await?;
    } else {
        client.write_all(&[SOCKS5, 0]).await?;
    }
    let host = match client.read_u32().await?.to_be_bytes() {
        [.., IPV4] => std::net::Ipv4Addr::from(client.read_u32().await?).to_string(),
        _ => read_counted(client).await?,
    };
    let port = client.read_u16().await?;
    client.write_all(&[SOCKS5, 0, 0, IPV4, 127, 0, 0, 1, 0, 0]).await?;
    Ok(format!("SOCKS {host}:{port}{login}"))
}

/// Reads a length of one byte, and that many bytes.
async fn read_counted(client: &mut Client) -> io::Result<String> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
