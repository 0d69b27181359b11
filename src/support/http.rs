//! HTTP: the one client, where a key may go, and downloads that arrive whole or not at all.

use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use reqwest::header::LOCATION;
use reqwest::{StatusCode, Url};
use tempfile::NamedTempFile;

use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::meter::Meter;
use crate::support::patterns::patterns;

patterns! {
    KEY_NAME = r"(?i)^(?:x[-_])?(?:(?:api|access|auth|private|subscription)[-_]?)?(?:key|token|secret|password)$";
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The blocking client applies its time-out to each read, so a slow download may take as long as it needs.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
const TRIES: u32 = 3;
pub const MOST_REDIRECTS: usize = 10;

/// None unless the text is an http or https address.
pub fn parse_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Whether the address is this machine's. That includes `0.0.0.0`, which servers print as their own.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse().map(|address: IpAddr| address.to_canonical());
    host == "localhost" || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

/// Whether a key that is sent there is hidden from the network.
pub fn may_carry_a_key(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

/// Whether a field of a query or of a request is named as a key would be, such as `api_key`.
pub fn names_a_key(field: &str) -> bool {
    KEY_NAME.is_match(field)
}

/// Whether the address has a login, or a key in its query.
pub fn holds_a_key(url: &Url) -> bool {
    !url.username().is_empty()
        || url.password().is_some()
        || url.query_pairs().any(|(field, _)| names_a_key(&field))
}

/// A client for one server, which follows no redirect. It takes the system's proxy, unless the server is on loopback.
pub fn client(server: &Url) -> ClientBuilder {
    let client = Client::builder()
        .user_agent(concat!("duda/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none());
    if is_loopback(server) { client.no_proxy() } else { client }
}

/// A request for a download, which may take any time as long as it does not stall.
pub fn request(url: &Url) -> reqwest::Result<RequestBuilder> {
    Ok(client(url).connect_timeout(CONNECT_TIMEOUT).timeout(STALL_TIMEOUT).build()?.get(url.clone()))
}

/// Sends a GET and follows its redirects, each with or without the proxy as its own server needs. An error does
/// not quote the address.
fn send(url: &Url) -> Result<Response> {
    let mut next = url.clone();
    for _ in 0..=MOST_REDIRECTS {
        let response = request(&next)?.send().map_err(reqwest::Error::without_url)?;
        match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
            Some(location) => next = next.join(&String::from_utf8_lossy(location.as_bytes()))?,
            None => return Ok(response),
        }
    }
    Err(anyhow!("too many redirects"))
}

/// Why a download failed, when the disk is not at fault.
struct Unavailable {
    status: Option<StatusCode>,
    cause: String,
}

impl Unavailable {
    fn new(status: Option<StatusCode>, cause: impl Into<anyhow::Error>) -> Self {
        Self { status, cause: format!("{:#}", cause.into()) }
    }
}

/// Downloads into a temporary file in `folder`. A broken connection or a server's fault is tried again.
fn get(url: &Url, folder: &Path) -> Result<Result<NamedTempFile, Unavailable>> {
    let mut tries = 0;
    loop {
        let downloaded = match send(url) {
            Ok(response) if response.status().is_success() => {
                let left = response.content_length();
                save(Meter::new(response, file_name(url), 0, left), folder)?
            }
            Ok(response) => {
                Err(Unavailable::new(Some(response.status()), anyhow!("HTTP status {}", response.status())))
            }
            Err(error) => Err(Unavailable::new(None, error)),
        };
        tries += 1;
        let may_mend = |fault: &Unavailable| !fault.status.is_some_and(|status| status.is_client_error());
        if tries == TRIES || !downloaded.as_ref().is_err_and(may_mend) {
            return Ok(downloaded);
        }
        std::thread::sleep(Duration::from_millis(500) * tries);
    }
}

fn save(source: impl Read, folder: &Path) -> Result<Result<NamedTempFile, Unavailable>> {
    let unwritable = || format!("cannot write to the cache {}", folder.display());
    let mut file = files::temporary(folder).with_context(unwritable)?;
    let arrived = copy(source, &mut file).with_context(unwritable)?;
    Ok(arrived.map(|()| file).map_err(|error| Unavailable::new(None, error)))
}

/// Unlike `io::copy`, tells a full disk, which is the outer error, from a broken source, which is the inner one.
pub fn copy(mut source: impl Read, mut file: impl Write) -> io::Result<io::Result<()>> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match source.read(&mut buffer) {
            Ok(0) => return Ok(Ok(())),
            Ok(length) => file.write_all(&buffer[..length])?,
            Err(error) => return Ok(Err(error)),
        }
    }
}

/// Returns `cache/<sha256>/<the URL's file name>`, downloading it unless an intact copy is there.
pub fn download(url: &str, sha256: &str, cache: &Path) -> Result<PathBuf> {
    let address = parse_address(url)
        .ok_or_else(|| bad_input!("`url` is `{url}`. Give an http or https address, or use `path`"))?;
    require!(
        !holds_a_key(&address),
        "`url` holds a key or a password, which the run's files would keep. Download the file, and use `path`"
    );
    let expected = sha256.trim().to_ascii_lowercase();
    require!(
        expected.len() == 64 && expected.bytes().all(|b| b.is_ascii_hexdigit()),
        "{url}: `sha256` is `{sha256}`. Give the 64 hexadecimal digits that `sha256sum` prints"
    );

    let path = cache.join(&expected).join(file_name(&address));
    if hex_sha256(&path).is_ok_and(|found| found == expected) {
        return Ok(path);
    }

    let file = get(&address, cache)?.map_err(|Unavailable { cause, .. }| {
        bad_input!("{url}: the download failed ({cause}). Check `url` and the network, or use `path`")
    })?;
    let found = hex_sha256(file.path())?;
    require!(
        found == expected,
        "{url}: its SHA-256 is {found}, but `sha256` is {expected}. Check that `url` is the file itself and \
         not a page about it; if the file has changed and you trust it, update `sha256`"
    );
    files::keep(file, &path)?;
    Ok(path)
}

fn file_name(url: &Url) -> &str {
    url.path().rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("download")
}

pub fn hex_sha256(path: &Path) -> Result<String> {
    Ok(hex(&files::sha256(path)?))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread::JoinHandle;

    use super::*;
    use crate::support::error::assert_refused;

    /// SHA-256 of `abc`, the first example of FIPS 180.
    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc";

    /// Answers one request with each reply in turn.
    fn serve(replies: Vec<impl AsRef<[u8]> + Send + 'static>) -> (String, JoinHandle<()>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/data/pairs.csv?download=true", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            for reply in replies {
                let (mut stream, _) = listener.accept().unwrap();
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                stream.write_all(reply.as_ref()).unwrap();
            }
        });
        (url, server)
    }

    #[test]
    fn a_key_may_go_only_over_https_or_to_loopback() {
        let may = |url: &str| may_carry_a_key(&url.parse().unwrap());
        for host in ["LOCALHOST:80", "127.0.0.1", "127.8.9.1", "[::1]:8", "[::ffff:127.0.0.1]", "0.0.0.0:8"] {
            assert!(may(&format!("http://{host}")), "{host}");
        }
        for host in
            ["a.example", "192.0.2.1", "localhost.example", "127.0.0.1.example", "localhost@a.example"]
        {
            assert!(!may(&format!("http://{host}")) && may(&format!("https://{host}")), "{host}");
        }
    }

    #[test]
    fn a_download_follows_redirects() {
        let (elsewhere, _) = serve(vec![OK]);
        let (url, _) =
            serve(vec![format!("HTTP/1.1 302 Found\r\nLocation: {elsewhere}\r\nContent-Length: 0\r\n\r\n")]);
        assert_eq!(send(&url.parse().unwrap()).unwrap().text().unwrap(), "abc");
    }

    #[test]
    fn a_file_is_fetched_again_only_if_damaged() {
        let cache = tempfile::tempdir().unwrap();
        let (url, server) = serve(vec![OK, OK]);
        let path = download(&url, ABC, cache.path()).unwrap();
        assert!(path.ends_with("pairs.csv"));
        assert_eq!(download(&url, &ABC.to_uppercase(), cache.path()).unwrap(), path);
        std::fs::write(&path, "abd").unwrap();
        assert_eq!(std::fs::read(download(&url, ABC, cache.path()).unwrap()).unwrap(), b"abc");
        server.join().unwrap();
    }

    #[test]
    fn a_failed_download_leaves_nothing() {
        let cache = tempfile::tempdir().unwrap();
        let cases = [
            ("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", "404"),
            ("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabd", "its SHA-256 is"),
        ];
        let (url, server) = serve(cases.map(|(reply, _)| reply).to_vec());
        assert_refused(download(&url, "abc", cache.path()), &["64 hexadecimal"]);
        assert_refused(download("pairs.csv", ABC, cache.path()), &["`path`"]);
        for with_key in [url.replace("//", "//me:made-up@"), format!("{url}&access_token=made-up")] {
            let error = download(&with_key, ABC, cache.path()).unwrap_err().to_string();
            assert!(error.contains("holds a key") && !error.contains("made-up"), "{error}");
        }
        for (_, phrase) in cases {
            assert_refused(download(&url, ABC, cache.path()), &[&url, phrase]);
        }
        server.join().unwrap();
        assert_eq!(std::fs::read_dir(cache.path()).unwrap().count(), 0);
    }
}
