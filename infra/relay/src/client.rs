//! HTTP, as the relay speaks it to agents and providers alike.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, Response, Url, redirect};

/// A frozen Lambda does not see its connections end, and a call on a dead one may or may not have
/// arrived. Many servers hang up after five seconds.
const IDLE: Duration = Duration::from_secs(4);
/// An agent may be silent for minutes, and networks drop silent connections.
const KEEPALIVE: Duration = Duration::from_secs(15);

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// A client for this URL's origin, which follows no redirect and keeps no idle connection for long.
pub fn client(url: &Url) -> reqwest::Result<Client> {
    // A redirect would take the person's words, and a credential, where nobody said they may go.
    let mut client = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(Duration::from_secs(5))
        .pool_idle_timeout(IDLE)
        .tcp_keepalive(KEEPALIVE)
        .user_agent(concat!("lull/", env!("CARGO_PKG_VERSION")));
    // A proxy could not reach a private host, and would read plain HTTP.
    if is_loopback(url) || url.scheme() == "http" {
        client = client.no_proxy();
    }
    if url.scheme() == "http" {
        client = client.tls_certs_only([]);
    }
    client.build()
}

/// Stops one chunk past the limit, which is enough for the body to be refused.
pub(crate) async fn read_body(response: &mut Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::{TcpListener, TcpStream};
    use std::thread;

    use super::*;

    #[tokio::test]
    async fn a_connection_is_not_used_again_after_a_freeze() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url: Url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        // One answer on each connection, which is then as good as dead.
        let answer = |mut stream: TcpStream| {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
            stream
        };
        thread::spawn(move || listener.incoming().flatten().map(answer).collect::<Vec<_>>());
        let client = client(&url).unwrap();
        let call = || client.post(url.clone()).timeout(Duration::from_secs(20)).send();

        call().await.unwrap();
        tokio::task::yield_now().await;
        thread::sleep(Duration::from_millis(4_500));
        call().await.unwrap();
    }
}
