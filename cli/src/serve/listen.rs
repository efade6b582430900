//! Serving a router, with the time limits that API Gateway would otherwise provide.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use lull_http::ApiError;
use tokio::io;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

/// For a request's headers to arrive, which also ends an idle connection.
const HEADERS: Duration = Duration::from_secs(10);
/// For its body to arrive and be dealt with.
const REQUEST: Duration = Duration::from_secs(15);
/// For a client to take the next bytes of an answer.
const WRITE: Duration = Duration::from_secs(10);
/// For a client to finish sending, once it has had its last answer.
const LINGER: Duration = Duration::from_secs(5);
/// Connections that may wait in the kernel to be accepted, if it allows so many.
const BACKLOG: u32 = 4_096;
/// Connections enough for a command that has one client.
pub const FEW: usize = 64;
/// For work in hand to finish at a stop.
pub const GRACE: Duration = Duration::from_secs(4);

/// Starts listening, and gives the URL at which this machine reaches the listener.
pub fn bind(host: IpAddr, port: u16) -> Result<(TcpListener, String)> {
    let listen = || {
        let socket = if host.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind((host, port).into())?;
        socket.listen(BACKLOG)
    };
    let listener = listen().with_context(|| {
        format!("cannot listen on port {port} of {host}; choose another with --port or --host")
    })?;
    let mut address = listener.local_addr()?;
    if host.is_unspecified() {
        address.set_ip(if host.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    Ok((listener, format!("http://{address}")))
}

/// Serves up to `connections` at once until `stop`, then lets the requests in hand finish.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    connections: usize,
    stop: impl Future<Output = ()>,
) {
    let room = Arc::new(Semaphore::new(connections));
    let router = router.layer(middleware::from_fn(bound));
    let router = router.layer(middleware::map_response_with_state((room.clone(), connections), make_room));
    let service = TowerToHyperService::new(router);
    let (open, closing) = (TaskTracker::new(), CancellationToken::new());
    let mut stop = pin!(stop);
    loop {
        let next = async { (room.clone().acquire_owned().await, Listener::accept(&mut listener).await) };
        let (place, (stream, _)) = tokio::select! {
            accepted = next => accepted,
            () = &mut stop => break,
        };
        let (service, closing) = (service.clone(), closing.clone());
        open.spawn(async move {
            converse(stream, service, closing).await;
            drop(place);
        });
    }
    drop(listener);
    closing.cancel();
    open.close();
    let _ = timeout(GRACE, open.wait()).await;
}

async fn converse(stream: TcpStream, service: TowerToHyperService<Router>, closing: CancellationToken) {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE));
    let mut connection = (http1::Builder::new().timer(TokioTimer::new()).header_read_timeout(HEADERS))
        .serve_connection(TokioIo::new(Box::pin(stream)), service);
    match closing.run_until_cancelled(&mut connection).await {
        // Closing with bytes unread resets the connection, and a client that is still sending a body
        // that was refused would never see why.
        Some(Ok(())) => {
            let (mut stream, mut nowhere) = (connection.into_parts().io.into_inner(), io::sink());
            closing.run_until_cancelled(timeout(LINGER, io::copy(&mut stream, &mut nowhere))).await;
        }
        Some(Err(_)) => {}
        None => {
            Pin::new(&mut connection).graceful_shutdown();
            let _ = connection.await;
        }
    }
}

/// When connections run short none is kept for another request, so that those in the backlog get theirs.
async fn make_room(State((room, all)): State<(Arc<Semaphore>, usize)>, mut response: Response) -> Response {
    if room.available_permits() < all / 2 {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn bound(request: Request, next: Next) -> Response {
    static REQUESTS: AtomicU64 = AtomicU64::new(1);
    let span = tracing::error_span!("request", request = REQUESTS.fetch_add(1, Ordering::Relaxed));
    timeout(REQUEST, next.run(request)).instrument(span).await.unwrap_or_else(|_| {
        let message = "the request took too long; send it again";
        ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "unavailable", message).into_response()
    })
}
