//! OpenTelemetry spans: one for each call, and below it one for each time that it asks its upstream.

use std::collections::HashMap;
use std::sync::OnceLock;

use opentelemetry::global::BoxedTracer;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use sekimori_store::Event;

struct Tracing {
    tracer: BoxedTracer,
    propagator: Box<dyn TextMapPropagator + Send + Sync>,
}

static TRACING: OnceLock<Tracing> = OnceLock::new();

/// Until this is called, no span is made.
pub fn trace_with(tracer: BoxedTracer, propagator: impl TextMapPropagator + Send + Sync + 'static) {
    TRACING.get_or_init(|| Tracing { tracer, propagator: Box::new(propagator) });
}

/// It ends when its last clone is dropped, if not before.
#[derive(Clone, Debug, Default)]
pub(crate) struct Span(Option<Box<Context>>);

impl Span {
    /// The caller's own span, from a W3C `traceparent`. Nothing else of its context is taken, as that is free text.
    pub(crate) fn remote(traceparent: &str) -> Self {
        let carrier = || HashMap::from([("traceparent".to_owned(), traceparent.to_owned())]);
        Self(TRACING.get().map(|tracing| tracing.propagator.extract(&carrier()).into()))
    }

    pub(crate) fn call(&self, action: &str) -> Self {
        self.start(if action.is_empty() { "unknown" } else { action }, SpanKind::Server)
    }

    pub(crate) fn upstream(&self, errand: &str) -> Self {
        self.0.as_ref().map_or_else(Self::default, |_| self.start(errand, SpanKind::Client))
    }

    fn start(&self, name: &str, kind: SpanKind) -> Self {
        Self(TRACING.get().map(|Tracing { tracer, .. }| {
            let parent = self.0.as_deref().cloned().unwrap_or_default();
            let span = tracer.span_builder(name.to_owned()).with_kind(kind).start_with_context(tracer, &parent);
            parent.with_span(span).into()
        }))
    }

    pub(crate) fn end(&self, event: &Event) {
        let Some(span) = self.0.as_ref().map(|context| context.span()) else { return };
        let (rules, transformed) = (event.rules.join(", "), event.transformed.join(", "));
        let facts = [
            ("sekimori.agent", event.agent.as_deref()),
            ("sekimori.task", event.task.as_deref()),
            ("sekimori.action", Some(&event.action)),
            ("sekimori.outcome", Some(event.outcome)),
            ("sekimori.reason", event.reason),
            ("sekimori.rules", Some(&rules)),
            ("sekimori.transformed", Some(&transformed)),
            ("sekimori.approval", event.approval.as_deref()),
            ("sekimori.version", event.version.as_deref()),
        ];
        let attribute =
            |(key, text): (_, Option<&str>)| Some(KeyValue::new(key, text.filter(|it| !it.is_empty())?.to_owned()));
        span.set_attributes(facts.into_iter().filter_map(attribute));
        // A denial is the boundary at work, not a fault.
        if matches!(event.outcome, "failed" | "unknown") {
            span.set_status(Status::error(event.reason.unwrap_or_default()));
        }
        span.end();
    }
}
