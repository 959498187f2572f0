//! What `init` says about the ways to start an agent.

use sekimori_core::Problem;
use sekimori_gateway::config::Config;
use sekimori_gateway::{Result, visible};

use crate::account::{self, quoted};
use crate::output::{Style, say};
use crate::report::report;

/// `confinement` says whether this machine can confine a program.
pub(super) fn on_running(config: &Config, agent: &str, confinement: std::result::Result<(), Problem>) -> Result<()> {
    say(Style::Bold.paint("\nStart an agent that has a shell in a sandbox. In your project's folder, run:"))?;
    say(format!("  sekimori -c {} run --agent {agent} -- claude", visible(&quoted(&config.path))))?;
    say("It knows how to set up claude, codex, gemini and opencode, and runs any other program as it is.")?;
    let apis: Vec<_> = config.model_apis().map(|api| api.key_variable()).collect();
    if apis.is_empty() {
        say("No model's key was found in the environment. `run` says what to add to the config for one.")?;
    } else {
        say(format!("Sekimori reads {} when it starts, and keeps that outside the sandbox.", apis.join(" and ")))?;
    }
    if let Err(problem) = confinement {
        report(
            &Problem::new("`sekimori run` would refuse to start on this machine, and no server has a sandbox")
                .warning(),
        );
        report(&problem.warning());
    }
    Ok(())
}

pub(super) fn on_other_clients(config: &Config) -> Result<()> {
    say("A client that `run` did not start has your account. If it has a shell or reads files, it can reach the")?;
    say("boundary's files, secrets included. To prevent that, serve from another account:")?;
    account::steps(config)?.iter().try_for_each(|step| say(format!("  {}", visible(step))))
}
