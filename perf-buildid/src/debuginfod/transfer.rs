//! One HTTP request, within the limits of time and size.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use super::{Progress, Settings};

const CHUNK: usize = 256 << 10;
const CHUNKS_IN_FLIGHT: usize = 4;
const NOT_FOUND: u16 = 404;

pub(super) enum Failure {
    /// The server does not have the file.
    Absent,
    /// The server answered, but not with the file.
    Refused(String),
    /// The server is unreachable or stuck.
    Silent(String),
    Disk(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Disk(error)
    }
}

enum Arrival {
    Size(Option<u64>),
    Bytes(Vec<u8>),
    End(Result<(), Failure>),
}

pub(super) fn agent(settings: &Settings) -> Agent {
    #[allow(
        deprecated,
        reason = "the other provider takes minutes to compile, and the files are public"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    let config = Agent::config_builder()
        .user_agent(concat!("perf-buildid/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(
            settings
                .timeout
                .filter(|time| Instant::now().checked_add(*time).is_some()),
        )
        .tls_config(tls.build());
    config.build().into()
}

/// Writes the body of `url` to `out`.
pub(super) fn get(
    agent: &Agent,
    url: &str,
    settings: &Settings,
    out: &mut impl Write,
    progress: Progress<'_>,
) -> Result<(), Failure> {
    // ureq can limit the time for a whole body, but not a silence within one. So a thread reads,
    // and ends at its next chunk if it is given up on.
    let (sender, arrivals) = mpsc::sync_channel(CHUNKS_IN_FLIGHT);
    let (agent, url) = (agent.clone(), url.to_owned());
    thread::Builder::new().spawn(move || {
        let _ = sender.send(Arrival::End(receive(&agent, &url, &sender)));
    })?;

    let (started, mut done, mut total) = (Instant::now(), 0, None);
    loop {
        let left = settings
            .max_time
            .map(|time| time.saturating_sub(started.elapsed()));
        if left == Some(Duration::ZERO) {
            return Err(Failure::Refused(
                "it takes longer than DEBUGINFOD_MAXTIME".into(),
            ));
        }
        let wait = left.into_iter().chain(settings.timeout).min();
        match arrivals.recv_timeout(wait.unwrap_or(Duration::MAX)) {
            Ok(Arrival::Size(size)) => total = size,
            Ok(Arrival::Bytes(bytes)) => {
                done += bytes.len() as u64;
                out.write_all(&bytes)?;
            }
            Ok(Arrival::End(result)) => return result,
            Err(RecvTimeoutError::Timeout) if wait == left && done > 0 => continue,
            Err(_) => return Err(Failure::Silent("timed out".into())),
        }
        if settings
            .max_size
            .is_some_and(|most| done.max(total.unwrap_or(0)) > most)
        {
            return Err(Failure::Refused(
                "it is larger than DEBUGINFOD_MAXSIZE".into(),
            ));
        }
        progress(done, total);
    }
}

fn receive(agent: &Agent, url: &str, sender: &SyncSender<Arrival>) -> Result<(), Failure> {
    let response = agent.get(url).call().map_err(|error| match error {
        ureq::Error::StatusCode(NOT_FOUND) => Failure::Absent,
        ureq::Error::StatusCode(status) => Failure::Refused(format!("HTTP status {status}")),
        error => Failure::Silent(error.into_io().to_string()),
    })?;
    let mut arrival = Arrival::Size(response.body().content_length());
    let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; CHUNK]);
    while sender.send(arrival).is_ok() {
        arrival = match body.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => Arrival::Bytes(buffer[..count].into()),
            Err(error) => return Err(Failure::Refused(error.to_string())),
        };
    }
    Ok(())
}
