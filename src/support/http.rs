//! HTTP: the one client, and downloads that arrive whole or not at all.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::{StatusCode, Url};
use tempfile::NamedTempFile;

use crate::support::error::{bad_input, require};
use crate::support::files;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The blocking client applies its time-out to each read, so a slow download may take as long as it needs.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
const TRIES: u32 = 3;

/// A client that trusts the system's certificates and follows its proxy settings.
pub fn client() -> ClientBuilder {
    Client::builder().user_agent(concat!("duda/", env!("CARGO_PKG_VERSION")))
}

/// Why a download failed, when the disk is not at fault.
pub struct Unavailable {
    pub status: Option<StatusCode>,
    pub cause: String,
}

impl Unavailable {
    fn new(status: Option<StatusCode>, cause: impl Into<anyhow::Error>) -> Self {
        Self { status, cause: format!("{:#}", cause.into()) }
    }
}

/// Downloads into a temporary file in `folder`. A broken connection or a server's fault is tried again.
pub fn get(url: &Url, token: Option<&str>, folder: &Path) -> Result<Result<NamedTempFile, Unavailable>> {
    let client = client().connect_timeout(CONNECT_TIMEOUT).timeout(STALL_TIMEOUT).build()?;
    let mut tries = 0;
    loop {
        let mut request = client.get(url.clone());
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let downloaded = match request.send().and_then(|response| response.error_for_status()) {
            Ok(response) => save(response, folder)?,
            Err(error) => Err(Unavailable::new(error.status(), error.without_url())),
        };
        tries += 1;
        let may_mend = |fault: &Unavailable| !fault.status.is_some_and(|status| status.is_client_error());
        if tries == TRIES || !downloaded.as_ref().is_err_and(may_mend) {
            return Ok(downloaded);
        }
        std::thread::sleep(Duration::from_millis(500) * tries);
    }
}

/// Unlike `io::copy`, tells a broken source, which is the user's to fix, from a full disk.
fn save(mut source: impl Read, folder: &Path) -> Result<Result<NamedTempFile, Unavailable>> {
    let unwritable = || format!("cannot write to the cache {}", folder.display());
    let mut file = files::temporary(folder).with_context(unwritable)?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        match source.read(&mut buffer) {
            Ok(0) => return Ok(Ok(file)),
            Ok(length) => file.write_all(&buffer[..length]).with_context(unwritable)?,
            Err(error) => return Ok(Err(Unavailable::new(None, error))),
        }
    }
}

/// Returns `cache/<sha256>/<the URL's file name>`, downloading it unless an intact copy is there.
pub fn download(url: &str, sha256: &str, cache: &Path) -> Result<PathBuf> {
    let expected = sha256.trim().to_ascii_lowercase();
    require!(
        expected.len() == 64 && expected.bytes().all(|b| b.is_ascii_hexdigit()),
        "{url}: `sha256` is `{sha256}`. Give the 64 hexadecimal digits that `sha256sum` prints"
    );
    let address = Url::parse(url).ok().filter(|address| matches!(address.scheme(), "http" | "https"));
    let address = address
        .ok_or_else(|| bad_input!("`url` is `{url}`. Give an http or https address, or use `path`"))?;
    let name = address.path().rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("download");
    let path = cache.join(&expected).join(name);
    if hex_sha256(&path).is_ok_and(|found| found == expected) {
        return Ok(path);
    }

    let file = get(&address, None, cache)?.map_err(|Unavailable { cause, .. }| {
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

pub fn hex_sha256(path: &Path) -> Result<String> {
    Ok(files::sha256(path)?.iter().map(|byte| format!("{byte:02x}")).collect())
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
    fn serve(replies: Vec<&'static str>) -> (String, JoinHandle<()>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/data/pairs.csv?download=true", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            for reply in replies {
                let (mut stream, _) = listener.accept().unwrap();
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                stream.write_all(reply.as_bytes()).unwrap();
            }
        });
        (url, server)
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
        for (_, phrase) in cases {
            assert_refused(download(&url, ABC, cache.path()), &[&url, phrase]);
        }
        server.join().unwrap();
        assert_eq!(std::fs::read_dir(cache.path()).unwrap().count(), 0);
    }
}
