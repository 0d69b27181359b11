//! A chat server's address, and which key it gets.

use anyhow::Result;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};

use crate::support::error::{bad_input, require};
use crate::support::http::{holds_a_key, may_carry_a_key, parse_address};

/// A shorter key is a placeholder such as `ollama`, and blanking it would garble replies.
const SHORTEST_SECRET: usize = 8;
const OPENAI: &str = "OPENAI_API_KEY";
const AZURE: &str = "AZURE_OPENAI_API_KEY";
/// Each provider's domain, and the variable that its own client reads.
const PROVIDERS: [(&str, &str); 6] = [
    ("api.openai.com", OPENAI),
    ("openai.azure.com", AZURE),
    ("openai.azure.us", AZURE),
    ("services.ai.azure.com", AZURE),
    ("cognitiveservices.azure.com", AZURE),
    ("api.cognitive.microsoft.com", AZURE),
];

#[derive(Clone)]
pub struct Server {
    /// The address of chat completions.
    pub url: Url,
    key_variable: Option<String>,
    /// Empty if there is none.
    key: String,
}

impl Server {
    /// `key_variable` is the one that the user names. Without it, only a provider's own server gets a key.
    pub fn new(base: &str, key_variable: Option<&str>) -> Result<Self> {
        Self::with_environment(base, key_variable, |name| std::env::var(name).ok())
    }

    fn with_environment(
        base: &str,
        key_variable: Option<&str>,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let url = endpoint(base)?;
        let key_variable = key_variable.or_else(|| providers_variable(&url));
        let name = key_variable.unwrap_or_default();
        require!(
            name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'),
            "`key_variable` takes the name of an environment variable, in capitals, and never the key itself"
        );
        let key = key_variable.and_then(environment).unwrap_or_default().trim().to_owned();
        let server = Self { url, key_variable: key_variable.map(String::from), key };
        require!(
            !holds_a_key(&server.url) && server.without_key(server.url.as_str()) == server.url.as_str(),
            "`url` holds a key or a password, which the run's files would keep. Put it in a variable, and name \
             that in `key_variable`"
        );
        require!(
            server.key.is_empty() || may_carry_a_key(&server.url),
            "`url` is plain http, so anyone on the network could read the key in {name}. Use https or a tunnel \
             to 127.0.0.1, or remove `key_variable` if the server needs no key"
        );
        Ok(server)
    }

    /// Whether it is OpenAI's or Azure's.
    pub(super) fn is_providers(&self) -> bool {
        providers_variable(&self.url).is_some()
    }

    /// The header that carries the key, if there is one.
    pub(super) fn key_header(&self) -> Result<Option<(HeaderName, HeaderValue)>> {
        if self.key.is_empty() {
            return Ok(None);
        }
        // A gateway to Azure keeps its paths.
        let is_azure =
            providers_variable(&self.url) == Some(AZURE) || self.url.path().contains("/openai/deployments/");
        // Azure takes only Entra ID's tokens as bearers, and every JSON Web Token starts like this.
        let (name, value) = if is_azure && !self.key.starts_with("eyJ") {
            (HeaderName::from_static("api-key"), self.key.clone())
        } else {
            (AUTHORIZATION, format!("Bearer {}", self.key))
        };
        let variable = self.key_variable.as_deref().unwrap_or_default();
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| bad_input!("{variable} holds a character that no key has. Set it again"))?;
        value.set_sensitive(true);
        Ok(Some((name, value)))
    }

    /// What to do when the server denies access.
    pub(super) fn key_remedy(&self) -> String {
        match &self.key_variable {
            None => {
                "No key was sent. Put this server's key in a variable, and name that in `key_variable`".into()
            }
            Some(variable) if self.key.is_empty() => format!("{variable} is not set. Put the key there"),
            Some(variable) => format!("Check that the key in {variable} is valid, and may use this model"),
        }
    }

    /// Some servers quote the key back, and JSON may escape its slashes.
    pub(super) fn without_key(&self, text: &str) -> String {
        if self.key.len() < SHORTEST_SECRET {
            return text.into();
        }
        text.replace(&self.key, "[key]").replace(&self.key.replace('/', r"\/"), "[key]")
    }
}

fn endpoint(base: &str) -> Result<Url> {
    let mut url = parse_address(base).ok_or_else(|| {
        bad_input!("`url` must be an http or https address, such as http://127.0.0.1:8080/v1")
    })?;
    let path = format!(
        "{}/chat/completions",
        url.path().trim_end_matches('/').trim_end_matches("/chat/completions")
    );
    url.set_path(&path);
    Ok(url)
}

fn providers_variable(url: &Url) -> Option<&'static str> {
    let host = format!(".{}", url.domain()?);
    PROVIDERS.iter().find(|(domain, _)| host.ends_with(&format!(".{domain}"))).map(|(_, variable)| *variable)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::error::assert_refused;

    /// The header that a server would get. Nothing is sent.
    fn header(url: &str, named: Option<&str>) -> Result<String> {
        let keys = [(OPENAI, "openai-made-up"), (AZURE, "azure-made-up"), ("OWN", "own"), ("ENTRA", "eyJ0")];
        let environment =
            |name: &str| Some(keys.iter().find(|(variable, _)| *variable == name)?.1.to_owned());
        let header = Server::with_environment(url, named, environment)?.key_header()?;
        Ok(header.map(|(name, value)| format!("{name}: {}", value.to_str().unwrap())).unwrap_or_default())
    }

    #[test]
    fn a_providers_key_goes_only_to_that_provider_unless_it_is_named() {
        let openai = "authorization: Bearer openai-made-up";
        for (url, named, expected) in [
            ("https://api.openai.com/v1", None, openai),
            ("https://EU.api.openai.com/v1/", None, openai),
            ("https://api.openai.com/v1", Some("OWN"), "authorization: Bearer own"),
            ("https://mine.openai.azure.com/openai/v1", None, "api-key: azure-made-up"),
            ("https://mine.openai.azure.com/openai/v1", Some("ENTRA"), "authorization: Bearer eyJ0"),
            ("https://a.example/openai/deployments/m?api-version=1", Some("OWN"), "api-key: own"),
            ("https://a.example/openai/deployments/m?api-version=1", None, ""),
            ("https://api.openai.com.example/v1", None, ""),
            ("https://myapi.openai.com/v1", None, ""),
            ("https://a.example/api.openai.com", None, ""),
            ("https://a.example/v1", Some(OPENAI), openai),
            ("http://127.0.0.1:8080/v1", None, ""),
            ("http://localhost:8080/v1", Some(OPENAI), openai),
            ("http://192.0.2.1:8080/v1", None, ""),
        ] {
            assert_eq!(header(url, named).unwrap(), expected, "{url}");
        }
    }

    #[test]
    fn a_key_is_refused_over_plain_http_and_in_an_address() {
        assert_refused(header("http://api.openai.com/v1", None), &["plain http", OPENAI]);
        assert_refused(header("http://192.0.2.1/v1", Some("OWN")), &["plain http", "OWN"]);
        for url in [
            "https://api.openai.com@a.example/v1",
            "https://a.example/v1?key=made-up",
            "https://a.example/v1?api-version=1&API-Key=made-up",
            "https://a.example/openai-made-up/v1",
        ] {
            let error = header(url, Some(OPENAI)).unwrap_err().to_string();
            assert!(error.contains("holds a key") && !error.contains("made-up"), "{error}");
        }
    }
}
