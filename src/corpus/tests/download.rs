//! Downloads from a loopback server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use super::*;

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
