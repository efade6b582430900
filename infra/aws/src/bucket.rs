//! An S3 bucket of short-lived objects, reached through presigned URLs. Three plain requests do not need
//! the largest crate of the SDK.

use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{
    PercentEncodingMode, SignableBody, SignableRequest, SignatureLocation, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use lull_runtime::Cause;

use crate::Error;
use crate::client::Lazy;

/// A bucket, and the queue that says when each of its objects is to go.
#[derive(Debug)]
pub struct Bucket {
    config: SdkConfig,
    url: String,
    sqs: Lazy<aws_sdk_sqs::Client>,
    queue_url: String,
}

impl Bucket {
    /// Names the bucket, by its name and its regional domain name, and a queue that delays its messages.
    pub fn new(config: &SdkConfig, name: &str, domain: &str, queue_url: String) -> Self {
        let url = match config.endpoint_url() {
            Some(endpoint) => format!("{}/{name}", endpoint.trim_end_matches('/')),
            None => format!("https://{domain}"),
        };
        Self { config: config.clone(), url, sqs: Lazy::new(config, aws_sdk_sqs::Client::new), queue_url }
    }

    /// Puts an object's key on the queue, for whoever takes it from there to delete.
    pub async fn delete_later(&self, key: &str) -> Result<(), Error> {
        let send = self.sqs.send_message().queue_url(&self.queue_url).message_body(key);
        send.send().await.map(drop).map_err(Error::call("sqs:SendMessage"))
    }

    /// A URL that allows one method on one object for a while. The key must need no escaping.
    pub async fn presign(&self, method: &str, key: &str, lifetime: Duration) -> Result<String, Error> {
        let signed = self.sign(method, format!("{}/{key}", self.url), lifetime, SystemTime::now()).await;
        signed.map_err(|source| Error::Call { operation: "signing for S3", source })
    }

    async fn sign(
        &self,
        method: &str,
        url: String,
        lifetime: Duration,
        now: SystemTime,
    ) -> Result<String, Cause> {
        let credentials = self.config.credentials_provider().ok_or("there are no credentials")?;
        let identity = credentials.provide_credentials().await?.into();
        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(lifetime);
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        let region = self.config.region().ok_or("there is no region")?.as_ref();
        let params = SigningParams::builder().identity(&identity).region(region).name("s3");
        let params = params.time(now).settings(settings).build()?.into();

        let request = SignableRequest::new(method, &url, std::iter::empty(), SignableBody::UnsignedPayload)?;
        let mut signed = http::Request::get(&url).body(())?;
        sign(request, &params)?.into_parts().0.apply_to_request_http1x(&mut signed);
        Ok(signed.uri().to_string())
    }
}

#[cfg(test)]
mod tests {
    use aws_config::Region;
    use aws_credential_types::Credentials;
    use aws_credential_types::provider::SharedCredentialsProvider;

    use super::*;

    #[tokio::test]
    async fn a_url_is_signed_as_botocore_signs_it() {
        let credentials = Credentials::new("test", "test", Some("a+b/c=".into()), None, "test");
        let config = SdkConfig::builder()
            .region(Region::from_static("eu-west-1"))
            .credentials_provider(SharedCredentialsProvider::new(credentials));
        let bucket = Bucket::new(&config.build(), "b", "b.s3.eu-west-1.amazonaws.com", String::new());
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
        let url =
            bucket.sign("GET", format!("{}/k", bucket.url), Duration::from_secs(60), now).await.unwrap();
        assert!(url.starts_with("https://b.s3.eu-west-1.amazonaws.com/k?"), "{url}");
        assert!(url.contains("X-Amz-Security-Token=a%2Bb%2Fc%3D"), "{url}");
        assert!(
            url.contains("Signature=ed2ea12b496e797c9b89365b93084d08131a934e7ea14f56af21a3d2b6fb5680"),
            "{url}"
        );
    }
}
