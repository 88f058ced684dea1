//! The only way out of the sandbox: an HTTP proxy on a Unix socket, which connects only to addresses that it has judged.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::net::{Shutdown, shutdown};
use url::{Position, Url};

use super::addresses::{Reach, reach};
use crate::SandboxSettings;

const MAX_CONNECTIONS: usize = 256;
const MAX_HEAD_BYTES: u64 = 32 << 10;
const MAX_REFUSALS: usize = 10;
const CONNECTING: Duration = Duration::from_secs(15);
const SILENCE: Duration = Duration::from_secs(300);

type Admit = dyn Fn(&str, u16) -> Result<Vec<SocketAddr>, String> + Send + Sync;

pub struct Proxy {
    listener: UnixListener,
    shared: Arc<Shared>,
}

struct Shared {
    admit: Box<Admit>,
    refusals: Mutex<BTreeSet<String>>,
}

impl Proxy {
    /// Listens at `directory`/`name` until it is dropped. `admit` gives the addresses to use for a host and a port.
    pub fn start(directory: &Path, name: &str, admit: Box<Admit>) -> io::Result<Self> {
        let _ = std::fs::remove_file(directory.join(name));
        // A socket's path may have only 107 bytes.
        let handle = File::open(directory)?;
        let listener = UnixListener::bind(format!("/proc/self/fd/{}/{name}", handle.as_raw_fd()))?;
        let proxy =
            Self { listener: listener.try_clone()?, shared: Arc::new(Shared { admit, refusals: Mutex::default() }) };
        let shared = proxy.shared.clone();
        std::thread::spawn(move || {
            for client in
                listener.incoming().map_while(Result::ok).filter(|_| Arc::strong_count(&shared) < MAX_CONNECTIONS)
            {
                let shared = shared.clone();
                std::thread::spawn(move || shared.serve(&client));
            }
        });
        Ok(proxy)
    }

    pub fn refusals(&self) -> Vec<String> {
        self.shared.refusals.lock().map(|it| it.iter().cloned().collect()).unwrap_or_default()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = shutdown(&self.listener, Shutdown::Both);
    }
}

impl Shared {
    fn serve(&self, mut client: &UnixStream) -> io::Result<()> {
        let (mut reader, mut head) = (BufReader::new(client.take(MAX_HEAD_BYTES)), Vec::new());
        while !head.ends_with(b"\r\n\r\n") && reader.read_until(b'\n', &mut head)? > 0 {}
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).map_err(io::Error::other)?;
        let (method, target) = (request.method.unwrap_or_default(), request.path.unwrap_or_default());
        let is_tunnel = method == "CONNECT";
        let url = Url::parse(&if is_tunnel { format!("https://{target}") } else { target.to_owned() })
            .map_err(io::Error::other)?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.');

        let addresses = match (self.admit)(host, url.port_or_known_default().unwrap_or(80)) {
            Ok(addresses) => addresses,
            Err(cause) => {
                if let Some(mut refusals) = self.refusals.lock().ok().filter(|it| it.len() < MAX_REFUSALS) {
                    refusals.insert(cause.clone());
                }
                return write!(client, "HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\ncdkfleet: {cause}\n");
            }
        };
        let Some(mut server) =
            addresses.iter().find_map(|address| TcpStream::connect_timeout(address, CONNECTING).ok())
        else {
            return client.write_all(b"HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\n");
        };
        server.set_read_timeout(Some(SILENCE))?;
        if is_tunnel {
            client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
        } else {
            // One request for each connection, because the next might be for another host.
            let mut forwarded =
                format!("{method} {} HTTP/1.1\r\nConnection: close\r\n", &url[Position::BeforePath..]).into_bytes();
            for header in request.headers.iter().filter(|it| !it.name.to_ascii_lowercase().ends_with("connection")) {
                forwarded.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
            server.write_all(&[&forwarded[..], b"\r\n"].concat())?;
        }
        server.write_all(reader.buffer())?;
        splice(client, &server);
        Ok(())
    }
}

/// Copies both ways until both sides have finished.
pub(super) fn splice(unix: &UnixStream, tcp: &TcpStream) {
    fn pump(mut from: impl Read, mut to: impl Write + AsFd) {
        let _ = io::copy(&mut from, &mut to);
        let _ = shutdown(to, Shutdown::Write);
    }
    std::thread::scope(|scope| {
        scope.spawn(|| pump(unix, tcp));
        pump(tcp, unix);
    });
}

/// The addresses of `host` that the settings allow. The name is resolved once, so it cannot change after it is judged.
pub(super) fn admit(settings: &SandboxSettings, host: &str, port: u16) -> Result<Vec<SocketAddr>, String> {
    if settings.allowed_hosts.as_ref().is_some_and(|allowed| !allowed.matches(host)) {
        return Err(format!("{host} is not in `allowed_hosts` under [sandbox]"));
    }
    let found: Vec<SocketAddr> =
        (host, port).to_socket_addrs().map_err(|_| format!("{host} cannot be resolved"))?.collect();
    let is_own = |address: IpAddr| UdpSocket::bind((address, 0)).is_ok();
    found.iter().try_for_each(|address| judge(settings, host, address.ip(), is_own))?;
    Ok(found)
}

fn judge(
    settings: &SandboxSettings,
    host: &str,
    address: IpAddr,
    is_own: impl Fn(IpAddr) -> bool,
) -> Result<(), String> {
    match reach(address) {
        Reach::Forbidden => Err(format!("{host} is a loopback or link-local address, which is never allowed")),
        Reach::Public if !is_own(address) => Ok(()),
        _ if settings.private_hosts.matches(host) => Ok(()),
        _ => Err(format!("{host} has a private address; to allow it, add it to `private_hosts` under [sandbox]")),
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    fn settings(json: serde_json::Value) -> SandboxSettings {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn the_operator_can_allow_private_addresses_and_never_local_ones() {
        let (strict, loose) = (SandboxSettings::default(), settings(serde_json::json!({"private_hosts": ["*.corp"]})));
        let allows =
            |settings, host, address: &str, is_own| judge(settings, host, address.parse().unwrap(), |_| is_own).is_ok();
        assert!(allows(&strict, "npm.test", "203.0.113.1", false) && !allows(&strict, "npm.test", "203.0.113.1", true));
        assert!(!allows(&strict, "npm.corp", "10.0.0.1", false) && allows(&loose, "npm.corp", "10.0.0.1", false));
        assert!(!allows(&loose, "npm.test", "10.0.0.1", false));
        assert!(
            !allows(&loose, "npm.corp", "127.0.0.1", false) && !allows(&loose, "npm.corp", "169.254.169.254", false)
        );
        let narrowed = settings(serde_json::json!({"allowed_hosts": ["npm.test"]}));
        assert!(admit(&narrowed, "other.test", 443).unwrap_err().contains("allowed_hosts"));
    }

    #[test]
    fn admitted_requests_are_tunnelled_or_forwarded_and_others_refused() {
        let (server, directory) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
        let address = server.local_addr().unwrap();
        std::thread::spawn(move || server.incoming().flatten().for_each(|it| drop(io::copy(&mut &it, &mut &it))));
        let admit =
            move |host: &str, _| if host == "echo.test" { Ok(vec![address]) } else { Err(format!("not {host}")) };
        let proxy = Proxy::start(directory.path(), "proxy", Box::new(admit)).unwrap();
        let exchange = |request: &str| {
            let mut client = UnixStream::connect(directory.path().join("proxy")).unwrap();
            client.write_all(request.as_bytes()).unwrap();
            client.shutdown(std::net::Shutdown::Write).unwrap();
            io::read_to_string(client).unwrap()
        };
        assert_eq!(exchange("CONNECT echo.test:443 HTTP/1.1\r\n\r\nhello"), "HTTP/1.1 200 Connected\r\n\r\nhello");
        assert_eq!(
            exchange("GET http://echo.test/a?b HTTP/1.1\r\nHost: echo.test\r\nProxy-Connection: keep-alive\r\n\r\n"),
            "GET /a?b HTTP/1.1\r\nConnection: close\r\nHost: echo.test\r\n\r\n"
        );
        assert!(exchange("CONNECT 0x7f.1:443 HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 403"));
        assert_eq!(proxy.refusals(), ["not 127.0.0.1"]);
    }
}
