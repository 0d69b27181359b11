//! Answers the Python package's calls on a loaded bundle.
//!
//! The package and its forks share one control socket. For each call they send a new socket through it, so no other
//! process can connect, and the server ends with the last of them. A call is one line of JSON, a [`Call`]. Its answer
//! is a blank line for each batch, then one line of JSON with `error` or `warnings`, then any rows as an Arrow stream.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::Scope;

use anyhow::Result;
use arrow_ipc::writer::StreamWriter;
use sendfd::RecvWithFd;
use serde::Deserialize;
use serde_json::json;

use super::output::record_batch;
use super::{Passage, judge_in_batches};
use crate::artifacts::Unit;
use crate::deploy::bundle::Bundle;
use crate::support::error::{as_json, bad_input, require};
use crate::support::text_or_pair::TextOrPair;

#[derive(Deserialize)]
struct Call {
    texts: Vec<String>,
    /// For a bundle of pairs, the second text of each.
    second_texts: Option<Vec<String>>,
    /// How many of the likeliest classes to list.
    top: usize,
}

/// Returns once no process can call any more.
pub fn serve(bundle: &Bundle, control: &UnixStream) {
    let server = Server { bundle, control, idle_threads: AtomicUsize::new(1) };
    std::thread::scope(|scope| server.attend(scope));
}

struct Server<'a> {
    bundle: &'a Bundle,
    control: &'a UnixStream,
    idle_threads: AtomicUsize,
}

impl Server<'_> {
    /// Takes calls in turn. The last idle thread starts another as it takes one, so that no call waits for a long one.
    fn attend<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        while let Some(mut caller) = self.next_caller() {
            // The last one hands its place in the count to the thread that it starts.
            let is_last =
                self.idle_threads.fetch_update(SeqCst, SeqCst, |idle| (idle > 1).then(|| idle - 1)).is_err();
            if is_last {
                let _ = std::thread::Builder::new().spawn_scoped(scope, || self.attend(scope));
            }
            let reply =
                answer(self.bundle, &caller).unwrap_or_else(|error| format!("{}\n", as_json(&error)).into());
            // A caller that was interrupted has gone.
            let _ = caller.write_all(&reply);
            self.idle_threads.fetch_add(1, SeqCst);
        }
    }

    fn next_caller(&self) -> Option<UnixStream> {
        loop {
            let mut descriptors = [0];
            match self.control.recv_with_fd(&mut [0], &mut descriptors).ok()? {
                (0, _) => return None,
                // This process has too many files open, so the kernel has closed the caller's socket.
                (_, 0) => {}
                // SAFETY: the descriptor has just been received, so nothing else owns it.
                _ => return Some(unsafe { UnixStream::from_raw_fd(descriptors[0]) }),
            }
        }
    }
}

fn answer(bundle: &Bundle, mut caller: &UnixStream) -> Result<Vec<u8>> {
    let mut line = String::new();
    BufReader::new(caller).read_line(&mut line)?;
    let Call { texts, second_texts, top } =
        serde_json::from_str(&line).map_err(|error| bad_input!("the call cannot be read: {error}"))?;
    let top = top.min(bundle.manifest.classes.len());
    require!(
        top == 0 || !bundle.is_connected(),
        "a chat model gives no likeliest classes. Leave out `top` or `chat_url`"
    );
    let count = texts.len();
    let mut seconds = second_texts.into_iter().flatten();
    let passages = texts
        .into_iter()
        .zip(1..)
        .map(|(text, line)| Ok(Passage::whole(line, TextOrPair::new(&text, &seconds.next()))));
    let mut judged = Vec::new();
    let mut warnings = Vec::new();
    let keep = |batch| {
        judged.extend(batch);
        // This fails once the caller has gone, which stops the work.
        if judged.len() < count { Ok(caller.write_all(b"\n")?) } else { Ok(()) }
    };
    judge_in_batches(bundle, Unit::Texts, top, passages, keep, |warning| warnings.push(warning.to_owned()))?;
    let header = format!("{}\n", json!({"warnings": warnings}));
    let rows = record_batch(&judged, bundle, top, &[])?;
    let mut stream = StreamWriter::try_new(header.into_bytes(), &rows.schema())?;
    stream.write(&rows)?;
    Ok(stream.into_inner()?)
}
