//! Fetches a file by its URL and SHA-256, once.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::Url;
use reqwest::blocking::Client;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::error::{bad_input, require};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The blocking client applies its time-out to each read, so a slow download may take as long as it needs.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);

const TRIES: u32 = 3;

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
    let folder = cache.join(&expected);
    let path = folder.join(name);
    if let Ok(cached) = File::open(&path)
        && copy_and_hash(cached, io::sink(), |e| e.into()).is_ok_and(|found| found == expected)
    {
        return Ok(path);
    }

    let client = Client::builder()
        .user_agent(concat!("duda/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(STALL_TIMEOUT)
        .build()?;
    let unwritable = || format!("cannot write to the cache {}", cache.display());
    fs::create_dir_all(cache).with_context(unwritable)?;
    let failed = |cause: anyhow::Error| {
        bad_input!("{url}: the download failed ({cause:#}). Check `url` and the network, or use `path`")
    };
    let mut tries = 0;
    let (partial, found) = loop {
        let mut partial = NamedTempFile::new_in(cache).with_context(unwritable)?;
        let response = client.get(address.clone()).send().and_then(|response| response.error_for_status());
        let is_refused = response
            .as_ref()
            .is_err_and(|error| error.status().is_some_and(|status| status.is_client_error()));
        let response = response.map_err(|error| failed(error.without_url().into()));
        tries += 1;
        match response
            .and_then(|response| copy_and_hash(response, &mut partial, |error| failed(error.into())))
        {
            Err(_) if !is_refused && tries < TRIES => std::thread::sleep(Duration::from_millis(500) * tries),
            found => break (partial, found?),
        }
    };
    require!(
        found == expected,
        "{url}: its SHA-256 is {found}, but `sha256` is {expected}. Check that `url` is the file itself and \
         not a page about it; if the file has changed and you trust it, update `sha256`"
    );
    fs::create_dir_all(&folder).with_context(unwritable)?;
    partial.persist(&path).with_context(unwritable)?;
    Ok(path)
}

/// Unlike `io::copy`, tells a broken source, which is the user's to fix, from a full disk.
fn copy_and_hash(
    mut source: impl Read,
    mut target: impl Write,
    broken: impl Fn(io::Error) -> anyhow::Error,
) -> Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = source.read(&mut buffer).map_err(&broken)?;
        if length == 0 {
            return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect());
        }
        hasher.update(&buffer[..length]);
        target.write_all(&buffer[..length]).context("cannot write the download to the cache")?;
    }
}
