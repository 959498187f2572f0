//! Serves one mock on loopback and prints its URL. Given a port, it serves until it is ended;
//! otherwise it takes a free one, and exits when stdin closes, so that it cannot outlive a test.

use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::{env, future, io};

use sekimori_mocks::{Mock, Service};
use tokio::net::TcpListener;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Some((service, port)) = parse(&env::args().skip(1).collect::<Vec<_>>()) else {
        eprintln!("usage: sekimori-mock jira|jira-dc|servicenow|gmail|slack|notion [PORT]");
        return ExitCode::from(2);
    };
    if let Err(error) = serve(service, port).await {
        eprintln!("sekimori-mock cannot serve on port {}: {error}", port.unwrap_or(0));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn parse(words: &[String]) -> Option<(Service, Option<u16>)> {
    let (name, port) = match words {
        [name] => (name, None),
        [name, port] => (name, Some(port.parse().ok()?)),
        _ => return None,
    };
    let service = match name.as_str() {
        "jira" => Service::JiraCloud,
        "jira-dc" => Service::JiraDataCenter,
        "servicenow" => Service::ServiceNow,
        "gmail" => Service::Gmail,
        "slack" => Service::Slack,
        "notion" => Service::Notion,
        _ => return None,
    };
    Some((service, port))
}

async fn serve(service: Service, port: Option<u16>) -> io::Result<()> {
    let mock = Mock::serve(TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await?, service, None)?;
    println!("{}", mock.url());
    match port {
        Some(_) => future::pending().await,
        None => tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await.map(drop),
    }
}
