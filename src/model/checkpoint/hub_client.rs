//! Requests to the hub: where its token may go, when to try again, and downloads that are resumed and checked.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::blocking::Response;
use reqwest::header::{CONTENT_RANGE, ETAG, LOCATION, RANGE, RETRY_AFTER};
use reqwest::{StatusCode, Url};
use serde::de::DeserializeOwned;
use sha1::{Digest, Sha1};

use crate::support::error::bad_input;
use crate::support::log::log;
use crate::support::meter::Meter;
use crate::support::patterns::patterns;
use crate::support::{files, http};

patterns! {
    // In the header `RateLimit`: no request remains, and the count starts again in this many seconds.
    USED_UP = r"\br=0\s*;\s*t=(\d+)";
}

/// The hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(310);
const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

pub struct HubClient {
    endpoint: Url,
    token: Option<String>,
    /// The hub turned the token down, so it is no longer sent. A public model needs none.
    is_token_refused: bool,
}

/// Why the hub gave no answer, when the disk is not at fault.
#[derive(Clone, Default)]
pub struct Fault {
    pub status: Option<StatusCode>,
    /// The hub's `X-Error-Code`, such as `EntryNotFound`. A proxy's error has none.
    pub code: String,
    pub cause: String,
    /// How long the hub asks its client to wait.
    wait: Option<Duration>,
}

/// What the hub says of a file.
#[derive(Default)]
struct Expected {
    size: Option<u64>,
    /// In hexadecimal: the SHA-256 of a large file such as weights, and Git's SHA-1 of any other.
    hash: Option<String>,
}

impl Fault {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), ..Self::default() }
    }

    fn of_error(error: impl Into<anyhow::Error>) -> Self {
        Self::new(format!("{:#}", error.into()))
    }

    fn of_response(response: &Response) -> Self {
        let reset = header(response, "ratelimit").and_then(|limit| USED_UP.captures(limit)?.get(1));
        let seconds = reset.map(|seconds| seconds.as_str()).or(header(response, RETRY_AFTER.as_str()));
        let code = header(response, "x-error-code").unwrap_or_default();
        Self {
            status: Some(response.status()),
            code: code.into(),
            cause: format!("{} {code}", response.status()).trim_end().into(),
            wait: seconds.and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs),
        }
    }

    /// How long to wait after this many tries in a row have failed. None if it is time to give up.
    fn pause(&self, tries: u32) -> Option<Duration> {
        let most_tries = match self.status.map(|status| status.as_u16()) {
            Some(408 | 429) => 6,
            None | Some(416 | 500..) => 3,
            Some(_) => 1,
        };
        let wait = || self.wait.unwrap_or_default().max(Duration::from_millis(250 << tries));
        (tries < most_tries).then(wait).filter(|&wait| wait <= LONGEST_WAIT)
    }
}

impl HubClient {
    pub fn new(endpoint: &str, token: Option<String>) -> Result<Self> {
        let endpoint = http::parse_address(endpoint).ok_or_else(|| {
            bad_input!("HF_ENDPOINT is `{endpoint}`. Give an http or https address, or unset it")
        })?;
        Ok(Self { endpoint, token, is_token_refused: false })
    }

    pub fn json<T: DeserializeOwned>(&mut self, path: &[&str]) -> Result<T, Fault> {
        let mut tries = 0;
        loop {
            let answer = self.send(path, 0, &mut Expected::default());
            match answer
                .and_then(|response| response.bytes().map_err(|error| Fault::of_error(error.without_url())))
            {
                Ok(bytes) => {
                    return serde_json::from_slice(&bytes)
                        .map_err(|_| Fault::new("its answer is not a hub's"));
                }
                Err(fault) => wait_after(fault, &mut tries)?,
            }
        }
    }

    /// Completes the file `partial`, from wherever an earlier try or run left it. A wrong file is removed.
    pub fn download(&mut self, path: &[&str], partial: &Path) -> Result<Result<(), Fault>> {
        let mut expected = Expected::default();
        // A mirror leaves the hash out of its answer to a request for a part.
        if partial.exists() {
            let _ = self.send(path, 0, &mut expected);
        }
        let (mut tries, mut furthest) = (0, length(partial));
        loop {
            let fault = match self.append(path, partial, &mut expected)? {
                Ok(()) => match expected.mismatch(partial)? {
                    None => return Ok(Ok(())),
                    Some(mismatch) => files::remove(partial).map(|()| Fault::new(mismatch))?,
                },
                Err(fault) => fault,
            };
            // A download that gets further each time goes on, however often it breaks.
            if length(partial) > furthest {
                (tries, furthest) = (0, length(partial));
            }
            if let Err(fault) = wait_after(fault, &mut tries) {
                return Ok(Err(fault));
            }
        }
    }

    fn append(
        &mut self,
        path: &[&str],
        partial: &Path,
        expected: &mut Expected,
    ) -> Result<Result<(), Fault>> {
        let response = match self.send(path, length(partial), expected) {
            Ok(response) => response,
            Err(fault) if fault.status == Some(StatusCode::RANGE_NOT_SATISFIABLE) => {
                return Ok(if expected.size.is_some() {
                    Ok(())
                } else {
                    files::remove(partial).map(|()| Err(fault))?
                });
            }
            Err(fault) => return Ok(Err(fault)),
        };
        // A server may ignore the range, and send the whole file.
        if response.status() != StatusCode::PARTIAL_CONTENT {
            files::remove(partial)?;
        }
        let left = response.content_length();
        let metered = Meter::new(response, path.last().unwrap_or(&""), length(partial), left);
        let arrived = http::copy(metered, files::append_to(partial)?)
            .with_context(|| format!("cannot write {}", partial.display()))?;
        Ok(arrived.map_err(Fault::of_error))
    }

    /// Asks for the bytes from `start` on, and follows redirects itself, since a file's hash comes with the hub's
    /// redirect to it.
    fn send(&mut self, path: &[&str], start: u64, expected: &mut Expected) -> Result<Response, Fault> {
        let mut url = self.endpoint.clone();
        url.path_segments_mut()
            .map_err(|()| Fault::new("HF_ENDPOINT takes no path"))?
            .pop_if_empty()
            .extend(path);
        for _ in 0..http::MOST_REDIRECTS {
            let mut request = http::request(&url).map_err(Fault::of_error)?;
            if start > 0 {
                request = request.header(RANGE, format!("bytes={start}-"));
            }
            let token = self.token_for(&url);
            let has_token = token.is_some();
            let request = token.into_iter().fold(request, |request, token| request.bearer_auth(token));
            let response = request.send().map_err(|error| Fault::of_error(error.without_url()))?;
            let status = response.status();
            expected.learn(&response);
            match header(&response, LOCATION.as_str()) {
                _ if status.is_success() => return Ok(response),
                _ if status == StatusCode::UNAUTHORIZED && has_token => self.is_token_refused = true,
                Some(next) if status.is_redirection() => url = url.join(next).map_err(Fault::of_error)?,
                _ => return Err(self.explained(Fault::of_response(&response))),
            }
        }
        Err(Fault::new("too many redirects"))
    }

    /// The token goes to the hub's own endpoint alone, and never in the clear.
    fn token_for(&self, url: &Url) -> Option<&str> {
        let is_safe = url.origin() == self.endpoint.origin() && http::may_carry_a_key(url);
        self.token.as_deref().filter(|_| is_safe && !self.is_token_refused)
    }

    fn explained(&self, mut fault: Fault) -> Fault {
        if self.is_token_refused {
            fault.cause += "; it refused the token, which may have expired";
        } else if self.token.is_some() && !http::may_carry_a_key(&self.endpoint) {
            fault.cause += "; the token was not sent, since HF_ENDPOINT is not https";
        }
        fault
    }
}

impl Expected {
    fn learn(&mut self, response: &Response) {
        let is_file = response.status().is_success();
        // The `ETag` of the server that the hub redirects to is some other hash.
        let own_tag = || {
            header(response, ETAG.as_str()).filter(|_| is_file && header(response, "x-repo-commit").is_some())
        };
        let tag = header(response, "x-linked-etag").or_else(own_tag).unwrap_or_default();
        let tag = tag.trim_start_matches("W/").trim_matches('"');
        if [SHA1_DIGITS, SHA256_DIGITS].contains(&tag.len())
            && tag.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            self.hash.get_or_insert(tag.to_ascii_lowercase());
        }
        let whole = header(response, CONTENT_RANGE.as_str()).and_then(|range| range.rsplit('/').next());
        let size = header(response, "x-linked-size").or(whole).and_then(|size| size.parse().ok());
        self.size =
            self.size.or(size).or(response.content_length().filter(|_| response.status() == StatusCode::OK));
    }

    fn mismatch(&self, file: &Path) -> Result<Option<String>> {
        Ok(match (self.size, &self.hash) {
            (Some(size), _) if size != length(file) => {
                Some(format!("{} bytes arrived of a file of {size}", length(file)))
            }
            (_, Some(hash)) if hash.len() == SHA1_DIGITS && *hash != git_sha1(file)? => {
                Some("a file arrived with the wrong SHA-1".into())
            }
            (_, Some(hash)) if hash.len() == SHA256_DIGITS && *hash != http::hex_sha256(file)? => {
                Some("a file arrived with the wrong SHA-256".into())
            }
            _ => None,
        })
    }
}

/// What `git hash-object` prints.
fn git_sha1(file: &Path) -> Result<String> {
    let content = std::fs::read(file)?;
    Ok(http::hex(
        &Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize(),
    ))
}

/// Gives the fault back if it is time to give up.
fn wait_after(fault: Fault, tries: &mut u32) -> Result<(), Fault> {
    *tries += 1;
    let Some(pause) = fault.pause(*tries) else { return Err(fault) };
    if pause.as_secs() > 2 {
        log(format!("The hub answered {}. Trying again in {} s", fault.cause, pause.as_secs()));
    }
    std::thread::sleep(pause);
    Ok(())
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn length(file: &Path) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_the_endpoint_and_never_in_the_clear() {
        for (endpoint, url, is_sent) in [
            ("https://hub.example", "https://hub.example/a", true),
            ("https://hub.example", "https://files.hub.example/a", false),
            ("https://hub.example", "https://hub.example:8443/a", false),
            ("https://hub.example", "http://hub.example/a", false),
            ("http://hub.example", "http://hub.example/a", false),
            ("http://127.0.0.1:8000", "http://127.0.0.1:8000/a", true),
        ] {
            let client = HubClient::new(endpoint, Some("secret".into())).unwrap();
            assert_eq!(client.token_for(&url.parse().unwrap()).is_some(), is_sent, "{url}");
        }
    }
}
