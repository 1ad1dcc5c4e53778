//! Where Terraform connects, and how the process notices that Terraform is gone.

pub use platform::{Listener, orphaned};

#[cfg(unix)]
mod platform {
    use std::io;
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    use tokio::net::{UnixListener, UnixStream};

    pub struct Listener {
        socket: UnixListener,
        pub address: String,
        /// Removes the socket when dropped.
        _folder: tempfile::TempDir,
    }

    impl Listener {
        pub const NETWORK: &str = "unix";

        pub async fn bind() -> io::Result<Self> {
            let parent = std::env::var_os("PLUGIN_UNIX_SOCKET_DIR").map_or_else(std::env::temp_dir, Into::into);
            let private = std::fs::Permissions::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix("kube").permissions(private).tempdir_in(parent)?;
            let path = folder.path().join("s");
            Ok(Self { socket: UnixListener::bind(&path)?, address: path.display().to_string(), _folder: folder })
        }

        pub async fn accept(&self) -> io::Result<UnixStream> {
            Ok(self.socket.accept().await?.0)
        }
    }

    /// Ends when the parent process has died, so that a killed Terraform leaves nothing writing to the cluster.
    pub async fn orphaned() {
        let parent = std::os::unix::process::parent_id();
        while std::os::unix::process::parent_id() == parent {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::net::Ipv4Addr;

    use tokio::net::{TcpListener, TcpStream};

    pub struct Listener {
        socket: TcpListener,
        pub address: String,
    }

    impl Listener {
        pub const NETWORK: &str = "tcp";

        pub async fn bind() -> io::Result<Self> {
            let port = |name: &str| std::env::var(name).ok().and_then(|text| text.parse::<u16>().ok()).unwrap_or(0);
            for port in port("PLUGIN_MIN_PORT")..=port("PLUGIN_MAX_PORT") {
                if let Ok(socket) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
                    return Ok(Self { address: socket.local_addr()?.to_string(), socket });
                }
            }
            Err(io::ErrorKind::AddrInUse.into())
        }

        pub async fn accept(&self) -> io::Result<TcpStream> {
            let (stream, _) = self.socket.accept().await?;
            stream.set_nodelay(true)?;
            Ok(stream)
        }
    }

    pub async fn orphaned() {
        std::future::pending().await
    }
}
