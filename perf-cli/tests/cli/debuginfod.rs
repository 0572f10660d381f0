//! Fetching from a small server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use testdata::Stage;

use crate::programs::{Program, SYMBOL_OF_EACH, last_words, recording, save, strip};
use crate::{Run, command, stage};

struct Server {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Sends `reply` to every request, and never closes a connection.
    fn new(reply: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            let mut open = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                log.lock()
                    .unwrap()
                    .push(head[0].split(' ').nth(1).unwrap().into());
                let _ = stream.write_all(&reply);
                open.push(stream);
            }
        });
        Self { url, requests }
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn reply(status: u16, body: &[u8]) -> Vec<u8> {
    let size = body.len();
    let head =
        format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {size}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

/// A recording of a stripped program, with its id and the bytes that it had before.
fn setting() -> (Stage, String, Vec<u8>) {
    let stage = stage(&[]);
    let program = Program::new(&stage, "p", "noploop", "md5");
    let full = fs::read(&program.path).unwrap();
    strip(&stage, &program.path);
    save(&stage, program.run(recording()));
    (stage, program.id.unwrap().to_string(), full)
}

fn script(stage: &Stage, urls: &str, variables: &[(&str, &str)]) -> (String, String) {
    let mut command = command(stage, SYMBOL_OF_EACH);
    let run = Run::of(
        command
            .env("DEBUGINFOD_URLS", urls)
            .envs(variables.iter().copied()),
    );
    assert_eq!(run.code, Some(0));
    (last_words(&run.stdout), run.stderr)
}

#[test]
fn a_debug_file_is_fetched_once_from_the_server_that_has_it() {
    let (stage, id, full) = setting();
    let servers = [reply(404, b""), reply(200, &full)].map(Server::new);
    let urls = format!("{} {}", servers[0].url, servers[1].url);
    let announced = format!("ferf: downloading {id}, {} bytes\n", full.len());
    for stderr in [announced, String::new()] {
        let found = script(&stage, &urls, &[("DEBUGINFOD_PROGRESS", "1")]);
        assert_eq!(found, ("noploop".into(), stderr));
    }
    for server in servers {
        assert_eq!(server.requests(), [format!("/buildid/{id}/debuginfo")]);
    }
    let cached = stage.path(&format!(".cache/debuginfod_client/{id}/debuginfo"));
    assert!(fs::read(cached).unwrap() == full);
}

#[test]
fn a_miss_is_remembered() {
    let ((stage, ..), server) = (setting(), Server::new(reply(404, b"")));
    for _ in 0..2 {
        assert_eq!(
            script(&stage, &server.url, &[]),
            ("[unknown]".into(), "".into())
        );
    }
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_bad_server_is_a_warning_and_leaves_nothing() {
    let (stage, id, full) = setting();
    let other = fs::read(Program::new(&stage, "q", "other", "md5").path).unwrap();
    let good = reply(200, &full);
    for (answer, variable, cause) in [
        (reply(200, &other), None, "another build id"),
        (reply(503, b""), None, "HTTP status 503"),
        (good.clone(), Some("DEBUGINFOD_MAXSIZE"), "larger than"),
        (Vec::new(), Some("DEBUGINFOD_TIMEOUT"), "timed out"),
        (good[..500].into(), Some("DEBUGINFOD_TIMEOUT"), "timed out"),
    ] {
        let limit = variable.map(|name| (name, "1"));
        let (names, stderr) = script(&stage, &Server::new(answer).url, limit.as_slice());
        assert!(names == "[unknown]" && stderr.contains(cause), "{stderr}");
        let entry = stage.path(&format!(".cache/debuginfod_client/{id}"));
        assert_eq!(fs::read_dir(entry).unwrap().count(), 0);
    }
}

#[test]
fn the_cache_takes_a_debug_file_only_when_asked_to() {
    let (stage, _, full) = setting();
    let server = Server::new(reply(200, &full));
    for (option, name) in [("", "[unknown]"), ("--debuginfod", "noploop")] {
        let mut add = command(&stage, &format!("buildid-cache -a p {option}"));
        Run::of(add.env("DEBUGINFOD_URLS", &server.url)).text();
        assert_eq!(script(&stage, "", &[]).0, name);
    }
}

#[test]
fn a_binary_with_symbols_gets_its_lines_from_a_server_when_they_are_needed() {
    let stage = crate::lines::changed("objcopy -g inlined");
    let server = Server::new(reply(200, &crate::fixture("symfs/srv/bin/inlined")));
    for (options, case, requests) in [
        ("--no-inline", "script_--no-inline", 0),
        ("-F +srcline", "script_-F_+srcline", 1),
    ] {
        let mut script = command(
            &stage,
            &format!("script -i inlined.data --symfs own,flat {options}"),
        );
        let run = Run::of(script.env("DEBUGINFOD_URLS", &server.url));
        assert_eq!(
            run.text(),
            crate::perf_text(&format!("inlined.data/{case}@7.3"))
        );
        assert_eq!(server.requests().len(), requests);
    }
}
