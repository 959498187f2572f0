//! A command that keeps running, and a minimal HTTP client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::site::request;

pub(crate) struct Running {
    child: Child,
    lines: Receiver<String>,
    /// Stdout and stderr, as far as they have been awaited.
    pub(crate) printed: String,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Running {
        let mut child = command.spawn().unwrap();
        let (sender, lines) = channel();
        forward(child.stdout.take().unwrap(), sender.clone());
        forward(child.stderr.take().unwrap(), sender);
        Running { child, lines, printed: String::new() }
    }

    /// Waits for a line that holds `marker`, and returns the rest of it.
    pub(crate) fn after(&mut self, marker: &str) -> String {
        while let Ok(line) = self.lines.recv_timeout(Duration::from_secs(120)) {
            self.printed += &format!("{line}\n");
            if let Some((_, rest)) = line.split_once(marker) {
                return rest.trim().to_owned();
            }
        }
        panic!("no {marker:?} in:\n{}", self.printed);
    }

    /// Whether it ended with success.
    pub(crate) fn stop(&mut self, signal: Signal) -> bool {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        // Waiting would close stdin, and so give the command another reason to end.
        let _stdin = self.child.stdin.take();
        self.child.wait().unwrap().success()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn forward(stream: impl Read + Send + 'static, sender: Sender<String>) {
    thread::spawn(move || BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
}

/// Calls a tool, and returns the status and the body.
pub(crate) fn call(url: &str, token: &str, tool: &str, arguments: Value) -> (u16, Value) {
    let host = url.strip_prefix("http://").unwrap().strip_suffix("/mcp").unwrap();
    let body = request(1, tool, &arguments);
    let mut stream = TcpStream::connect(host).unwrap();
    let message = format!(
        "POST /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\nConnection: close\r\n\
         Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(message.as_bytes()).unwrap();
    let reply = std::io::read_to_string(stream).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
}
