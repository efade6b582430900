//! The requests that lead to a file, for someone else to make.

use serde_json::Value;

use crate::config::Secret;

/// How to get one file. It holds credentials, so it cannot be printed.
pub struct Download<'a> {
    /// The first request.
    pub step: Step<'a>,
    /// Where requests may go.
    pub hosts: Hosts<'a>,
    /// What it means if a web page comes, where the provider never sends a file as one.
    pub page_means: Option<&'static str>,
    credential: Option<&'a str>,
}

/// Reads a provider's answer into the request for the file itself.
type Then<'a> = Box<dyn FnOnce(&Value) -> Result<Get, Unavailable> + Send + 'a>;

/// A request, and what its answer is.
pub enum Step<'a> {
    /// The file.
    Fetch(Get),
    /// JSON that says where the file is, or why not. This URL is made from the settings.
    Ask(Get, Then<'a>),
}

/// A GET.
pub struct Get {
    /// A file's may have come from a webhook, so check it against the [`Hosts`].
    pub url: String,
    /// The `Authorization` header: for this request alone, and for no redirect.
    pub authorization: Option<String>,
}

/// Where a provider's files may be. A name covers those under it, over HTTPS on its usual port, and `*`
/// stands for one label.
#[derive(Clone, Debug)]
pub struct Hosts<'a> {
    /// URLs from the settings, whose origins may be anywhere: `apiUrl`, for one.
    pub set: Vec<&'a str>,
    /// The provider's own names.
    pub own: &'static [&'static str],
    /// Names that only a redirect may lead to.
    pub storage: &'static [&'static str],
}

/// Why a provider's file cannot be had.
#[derive(Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// The provider's settings lack this key.
    Unset(&'static str),
    /// The provider said so, in these words.
    Refused(String),
}

impl<'a> Download<'a> {
    pub(crate) fn new(step: Step<'a>, hosts: Hosts<'a>, credential: Option<&'a str>) -> Self {
        Self { step, hosts, page_means: None, credential }
    }

    pub(crate) fn page_means(self, cause: &'static str) -> Self {
        Self { page_means: Some(cause), ..self }
    }

    /// What takes the credential out of a text. Providers quote it in their errors.
    pub fn concealer(&self) -> impl Fn(String) -> String + use<'a> {
        let credential = self.credential;
        move |text| credential.iter().fold(text, |text, credential| text.replace(credential, "[redacted]"))
    }
}

impl<'a> Step<'a> {
    pub(crate) fn ask(get: Get, then: impl FnOnce(&Value) -> Result<Get, Unavailable> + Send + 'a) -> Self {
        Self::Ask(get, Box::new(then))
    }
}

impl Get {
    pub(crate) fn plain(url: impl Into<String>) -> Self {
        Self { url: url.into(), authorization: None }
    }

    pub(crate) fn bearer(url: impl Into<String>, token: &Secret) -> Self {
        Self { url: url.into(), authorization: Some(format!("Bearer {}", token.expose())) }
    }
}

impl Unavailable {
    /// With the provider's reason, if it gave one.
    pub(crate) fn because(reason: &Value) -> Self {
        Self::Refused(reason.as_str().unwrap_or("it did not say where the file is").to_owned())
    }
}
