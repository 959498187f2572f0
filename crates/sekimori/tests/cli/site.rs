//! A scratch deployment, and commands that run to their end.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;

use crate::crm::{self, Crm};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_sekimori");
pub(crate) const TOKEN: &str = "assistant-SECRET-0123456789";
pub(crate) const CONFIG: &str = r#"listen = "127.0.0.1:0"

[upstreams.crm]
url = "http://ADDRESS/mcp"
headers.Authorization = { file = "crm.key", prefix = "Bearer " }
connector = "crm.toml"
owner = "sales-ops"
policy = "owner.cedar"

[agents.assistant]
token = { file = "assistant.token" }
policy = "assistant.cedar"

[agents.manager]
"#;

pub(crate) struct Site {
    pub(crate) folder: TempDir,
    /// Bound but not listening: the port is ours, and connections to it are refused.
    reserved: Option<TcpSocket>,
    crm: Option<Crm>,
    runtime: Runtime,
}

#[derive(Debug)]
pub(crate) struct Done {
    pub(crate) ok: bool,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Site {
    pub(crate) fn new() -> Site {
        let mut site = Site::with_backend_down();
        site.start_backend();
        site
    }

    pub(crate) fn with_backend_down() -> Site {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let config = CONFIG.replace("ADDRESS", &socket.local_addr().unwrap().to_string());
        let (folder, runtime) = (TempDir::new().unwrap(), Runtime::new().unwrap());
        let site = Site { folder, reserved: Some(socket), crm: None, runtime };
        site.write("sekimori.toml", &config);
        site.write("crm.toml", crm::CONNECTOR);
        site.write("owner.cedar", crm::OWNER_POLICY);
        site.write("assistant.cedar", crm::ASSISTANT_POLICY);
        site.write("crm.key", "crm-SECRET\r\n");
        site.write("assistant.token", &format!("{TOKEN}\n"));
        site
    }

    pub(crate) fn start_backend(&mut self) {
        let _runtime = self.runtime.enter();
        self.crm = Some(Crm::serve(self.reserved.take().unwrap().listen(64).unwrap(), "crm-SECRET"));
    }

    pub(crate) fn crm(&self) -> &Crm {
        self.crm.as_ref().unwrap()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{old} is not in {name}");
        self.write(name, &self.read(name).replacen(old, new, 1));
    }

    pub(crate) fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(words).current_dir(self.folder.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, words: &[&str]) -> Done {
        finish(&mut self.command(words), "")
    }

    /// Makes calls as the assistant over stdio, and returns the replies in the same order.
    pub(crate) fn call(&self, calls: &[(&str, Value)]) -> Vec<Value> {
        let lines = calls.iter().enumerate().map(|(id, (tool, arguments))| request(id, tool, arguments) + "\n");
        let input: String = lines.collect();
        let done = finish(&mut self.command(&["stdio", "--agent", "assistant"]), &input);
        let mut replies = done.succeeded().lines();
        replies.sort_by_key(|reply| reply["id"].as_u64());
        assert_eq!(replies.len(), calls.len());
        replies
    }
}

pub(crate) fn request(id: usize, tool: &str, arguments: &Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
}

/// Every secret of a site holds the word SECRET, which no command may print.
pub(crate) fn finish(command: &mut Command, input: &str) -> Done {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let done = Done { ok: output.status.success(), out: text(output.stdout), err: text(output.stderr) };
    assert!(!done.out.contains("SECRET") && !done.err.contains("SECRET"), "{done:#?}");
    done
}

impl Done {
    #[track_caller]
    pub(crate) fn succeeded(self) -> Done {
        assert!(self.ok, "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn failed_with(self, words: &[&str]) -> Done {
        assert!(!self.ok && words.iter().all(|word| self.err.contains(word)), "{words:?} {self:#?}");
        self
    }

    pub(crate) fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) fn lines_of_kind(&self, kind: &str) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["kind"] == kind).collect()
    }
}
