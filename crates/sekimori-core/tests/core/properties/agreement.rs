//! The core agrees with the reference model, and its results fit the schemas that it advertises.

use proptest::prelude::*;
use sekimori_core::{Reason, Standing};
use serde_json::Value;

use super::desk::{Action, Call};
use super::gateway::{Reply, Run};
use super::generate::scene;
use super::model::{self, Outcome};
use super::runner::{Tally, check};

#[test]
fn the_core_agrees_with_the_model() {
    let expected = [
        ("done", 800),
        ("denied", 500),
        ("held", 15),
        ("no such tool", 50),
        ("clamped", 10),
        ("dropped", 5),
        ("truncated", 100),
        ("cut though the backend disobeys", 25),
        ("hidden rows", 100),
        ("failed rules", 150),
        ("stripped", 80),
        ("redacted", 30),
        ("masked", 30),
        ("nested", 120),
        ("empty echo", 15),
        ("pushed down", 1),
        ("fetched on", 5),
        (Reason::QueriesHiddenField.as_str(), 30),
        (Reason::FieldNotWritable.as_str(), 10),
        (Reason::CannotBeClamped.as_str(), 3),
        (Reason::StoresPlaceholder.as_str(), 2),
        (Reason::LiftsRestriction.as_str(), 5),
    ];
    check(200, scene(), &expected, |scene, tally| {
        let Some(gateway) = tally.load(&scene.policy) else { return Ok(()) };
        for call in &scene.calls {
            let run = gateway.run(&scene.backend, call);
            let expected = model::run(&scene.policy, &scene.backend, call);
            // The model has every tool. Of one that can never be permitted, no call gives anything.
            if run.reply != Reply::NoSuchTool || !is_empty_listing(&expected) {
                prop_assert_eq!(outcome(&run), expected, "{:?}, {:?}", call, run.trace.reason);
            }
            note_reply(tally, &run);
            note_request(tally, call, &run);
            tally.note("cut though the backend disobeys", !scene.backend.obeys && is_cut(&run));
        }
        Ok(())
    });
}

#[test]
fn results_fit_the_advertised_output_schema() {
    let expected = [("done", 100), ("redacted", 1), ("nested", 10)];
    check(40, scene(), &expected, |scene, tally| {
        let Some(gateway) = tally.load(&scene.policy) else { return Ok(()) };
        for call in &scene.calls {
            let run = gateway.run(&scene.backend, call);
            let Some(body) = run.body() else { continue };
            let schema = &gateway.definition(call.action).unwrap()["outputSchema"];
            prop_assert_eq!(&schema["type"], "object");
            let error = jsonschema::validate(schema, &body).err();
            prop_assert!(error.is_none(), "{call:?} gave {body}: {}", error.unwrap());
            note_reply(tally, &run);
        }
        Ok(())
    });
}

fn is_empty_listing(outcome: &Outcome) -> bool {
    matches!(&outcome.reply, Reply::Done { body, .. } if body["total"] == 0)
}

fn outcome(run: &Run) -> Outcome {
    let reply = match &run.reply {
        Reply::Done { adjusted, truncated, .. } => {
            let body = run.body().unwrap();
            Reply::Done { body, adjusted: adjusted.clone(), truncated: *truncated }
        }
        Reply::Denied | Reply::NoSuchTool => Reply::Denied,
        Reply::Held => Reply::Held,
    };
    Outcome { reply, written: run.written().cloned() }
}

fn is_cut(run: &Run) -> bool {
    matches!(run.reply, Reply::Done { truncated: true, .. })
}

fn note_reply(tally: &Tally, run: &Run) {
    let text = run.body().as_ref().map(Value::to_string).unwrap_or_default();
    tally.note("done", !text.is_empty());
    tally.note("denied", run.reply == Reply::Denied);
    tally.note("held", run.reply == Reply::Held);
    tally.note("no such tool", run.reply == Reply::NoSuchTool);
    tally.note("truncated", is_cut(run));
    tally.note("hidden rows", run.trace.hidden > 0);
    tally.note("failed rules", run.trace.rules.iter().any(|rule| rule.standing == Standing::Failed));
    tally.note("stripped", run.trace.transformed.iter().any(|what| what.starts_with("strip")));
    tally.note("redacted", text.contains("[redacted]"));
    tally.note("masked", text.contains("[email]") || text.contains("[phone]"));
    tally.note("nested", text.contains(r#""links":[{"#));
    tally.note("empty echo", text == "{}");
    if let Some(reason) = run.trace.reason {
        tally.note(reason.as_str(), true);
    }
}

fn note_request(tally: &Tally, call: &Call, run: &Run) {
    if let Some(written) = run.written() {
        let is_clamped = written.iter().any(|(name, value)| call.arguments[name] != *value);
        tally.note("clamped", is_clamped);
        tally.note("dropped", written.len() < call.arguments.len());
    }
    if call.action == Action::List {
        let is_filtered = run.sent.iter().any(|(_, query)| query.contains_key("team"));
        tally.note("pushed down", is_filtered && !call.arguments.contains_key("team"));
        tally.note("fetched on", run.sent.len() > 1);
    }
}
