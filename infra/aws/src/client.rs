//! What the SDK clients share: one connection pool, short timeouts, and a late start.

use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, ConfigLoader, SdkConfig};
use aws_smithy_http_client::pool::{Client, ConnectionPool};
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_runtime_api::client::http::HttpClient;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponentsBuilder;
use aws_smithy_types::config_bag::ConfigBag;

/// A frozen process does not see its connections end, so none is trusted after this long unused.
const IDLE: Duration = Duration::from_secs(10);
/// A call to an agent's function may be silent for minutes, and networks drop silent connections.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// The SDK's configuration inside Lambda, which passes credentials in the environment.
pub async fn lambda_config() -> SdkConfig {
    // An emulator's machine need not have the file of roots that the template names.
    let is_plain = std::env::var("AWS_ENDPOINT_URL").is_ok_and(|url| url.starts_with("http://"));
    loader(http_client(is_plain, IDLE))
        .credentials_provider(EnvironmentVariableCredentialsProvider::new())
        .load()
        .await
}

fn http_client(is_plain: bool, idle: Duration) -> Client {
    let pool = ConnectionPool::builder().idle_timeout(idle).tcp_keepalive(KEEPALIVE);
    let pool = if is_plain {
        pool.build_http()
    } else {
        pool.tls_provider(Provider::Rustls(CryptoMode::AwsLc)).build_https()
    };
    let client = Client::new(&pool.expect("the settings are fixed")).expect("the pool has no partitions");
    // This reads the roots now, while a starting function has a whole core. The SDK repeats it, and
    // reports any error then.
    let _ = client.validate_base_client_config(&RuntimeComponentsBuilder::new("lull"), &ConfigBag::base());
    client
}

pub(crate) fn loader(http: impl HttpClient + 'static) -> ConfigLoader {
    // The SDK would wait minutes for an answer, and a tick has five seconds.
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(Duration::from_millis(1_500))
        .operation_timeout(Duration::from_secs(3))
        .build();
    let retries =
        RetryConfig::standard().with_max_attempts(3).with_initial_backoff(Duration::from_millis(25));

    aws_config::defaults(BehaviorVersion::v2026_12_14())
        .http_client(http)
        .timeout_config(timeouts)
        .retry_config(retries)
}

/// A client that is built on first use. Most invocations need two of the five.
#[derive(Debug)]
pub(crate) struct Lazy<C> {
    config: SdkConfig,
    build: fn(&SdkConfig) -> C,
    client: OnceLock<C>,
}

impl<C> Lazy<C> {
    pub fn new(config: &SdkConfig, build: fn(&SdkConfig) -> C) -> Self {
        Self { config: config.clone(), build, client: OnceLock::new() }
    }
}

impl<C> Deref for Lazy<C> {
    type Target = C;

    fn deref(&self) -> &C {
        self.client.get_or_init(|| (self.build)(&self.config))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread;

    use aws_config::Region;
    use aws_sdk_lambda::config::Credentials;

    use super::*;
    use crate::Function;

    /// Answers one request on each connection and then ignores it, as a network that forgot it would.
    fn forgetful_server() -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            let answer = |mut stream: std::net::TcpStream| {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
                stream
            };
            let _open: Vec<_> = listener.incoming().flatten().map(answer).collect();
        });
        url
    }

    #[tokio::test]
    async fn a_connection_is_not_used_again_after_a_freeze() {
        let idle = Duration::from_millis(50);
        let config = loader(http_client(true, idle))
            .region(Region::from_static("us-east-1"))
            .credentials_provider(Credentials::new("test", "test", None, None, "test"))
            .endpoint_url(forgetful_server());
        let function = Function::new(&config.load().await, "agent".into());
        let next_event = || tokio::spawn(tokio::time::sleep(Duration::from_millis(1)));

        function.invoke(Vec::new()).await.unwrap();
        next_event().await.unwrap();
        thread::sleep(2 * idle);
        next_event().await.unwrap();
        tokio::time::timeout(Duration::from_secs(30), function.invoke(Vec::new())).await.unwrap().unwrap();
    }
}
