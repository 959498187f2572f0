//! Serves one mock on a free loopback port, prints its URL, and exits when stdin closes.

use std::io;
use std::process::ExitCode;

use sekimori_mocks::{Mock, Service};
use tokio::net::TcpListener;

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<ExitCode> {
    let service = match std::env::args().skip(1).collect::<Vec<_>>().join(" ").as_str() {
        "jira" => Service::JiraCloud,
        "jira-dc" => Service::JiraDataCenter,
        "servicenow" => Service::ServiceNow,
        _ => {
            eprintln!("usage: sekimori-mock jira|jira-dc|servicenow");
            return Ok(ExitCode::from(2));
        }
    };
    let mock = Mock::serve(TcpListener::bind("127.0.0.1:0").await?, service, None)?;
    println!("{}", mock.url());
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
    Ok(ExitCode::SUCCESS)
}
