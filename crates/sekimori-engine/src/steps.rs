//! Drives an exchange through its steps, making the look-ups and reads that they ask for.

use std::sync::Arc;

use sekimori_core::{Cleared, Exchange, Fault, FileLookup, Lookup, Plan, Shaped, Stop, Trace};
use serde_json::{Map, Value};

use crate::Engine;
use crate::backend::{Backend, answer};
use crate::files::{Files, Spellings};
use crate::reply::Refusal;

pub(crate) struct Steps {
    exchange: Exchange,
    backend: Backend,
    /// The upstream's folders, once a look-up has needed them.
    files: Option<Arc<Files>>,
}

impl Steps {
    pub(crate) async fn decode(
        engine: &Engine,
        plan: &Arc<Plan>,
        arguments: Map<String, Value>,
    ) -> Result<Self, Refusal> {
        let backend =
            engine.backend(plan).await.filter(|backend| !backend.withholds(plan.pinned())).ok_or(Refusal::Withheld)?;
        let exchange = Exchange::decode(plan.clone(), arguments, engine.now()).map_err(Refusal::Invalid)?;
        Ok(Self { exchange, backend, files: None })
    }

    pub(crate) async fn gate(&mut self) -> Result<Cleared, Refusal> {
        loop {
            match self.exchange.gate() {
                Ok(cleared) => {
                    return self.backend.session_for(cleared.request()).map(drop).map(|()| cleared);
                }
                Err(stop) => self.meet(stop).await?,
            };
        }
    }

    /// `cleared` ends as the request that was sent last.
    pub(crate) async fn read(&mut self, cleared: &mut Cleared) -> Result<Shaped, Refusal> {
        let mut reply = self.backend.read(cleared.request()).await?;
        loop {
            let stop = match self.exchange.shape(cleared, answer(&reply)) {
                Ok(shaped) => return Ok(shaped),
                Err(stop) => stop,
            };
            if let Some(larger) = self.meet(stop).await? {
                *cleared = larger;
                reply = self.backend.read(cleared.request()).await?;
            }
        }
    }

    pub(crate) async fn write(&mut self, cleared: &Cleared) -> Result<Shaped, Refusal> {
        let reply = self.backend.write(cleared.request()).await?;
        loop {
            let stop = match self.exchange.shape(cleared, answer(&reply)) {
                Ok(shaped) => return Ok(shaped),
                Err(stop) => stop,
            };
            match self.meet(stop).await {
                Ok(_) => {}
                Err(_) if reply.is_error => return Err(Fault::Refused.into()),
                // Content is all that a gate-only tool has to say of how it went.
                Err(Refusal::Failed(class)) if cleared.passes_content() => {
                    return Err(Refusal::Unknown(class));
                }
                // The write has happened. Reporting a failure to show its echo would invite a repeat.
                Err(_) => return Ok(Shaped::empty(cleared)),
            }
        }
    }

    pub(crate) fn into_trace(self) -> Trace {
        self.exchange.into_trace()
    }

    pub(crate) fn trace(&self) -> &Trace {
        self.exchange.trace()
    }

    /// Supplies what a step stopped for, or gives back the larger read that it wants.
    async fn meet(&mut self, stop: Stop) -> Result<Option<Cleared>, Refusal> {
        let lookups = match stop {
            Stop::LookUp(lookups) => lookups,
            Stop::FetchMore(larger) => return Ok(Some(*larger)),
            Stop::Denied => return Err(Refusal::Denied),
            Stop::Failed(fault) => return Err(fault.into()),
        };
        for lookup in lookups {
            match lookup {
                Lookup::Records(lookup) => {
                    let reply = self.backend.read(lookup.request()).await?;
                    self.exchange.found_records(&lookup, answer(&reply))?;
                }
                Lookup::Files(lookup) => self.look_at_files(lookup).await?,
            }
        }
        Ok(None)
    }

    async fn look_at_files(&mut self, lookup: FileLookup) -> Result<(), Refusal> {
        const NO_FILES: Refusal = Refusal::Failed("the upstream's files cannot be looked at from here");
        let files = match &self.files {
            Some(files) => files.clone(),
            None if self.backend.is_local() => {
                let roots = lookup.roots(answer(&self.backend.read(lookup.request()).await?))?;
                let most_below = lookup.most_below();
                let files = tokio::task::spawn_blocking(move || Files::new(&roots, most_below)).await;
                self.files.insert(Arc::new(files.ok().flatten().ok_or(NO_FILES)?)).clone()
            }
            None => return Err(NO_FILES),
        };
        let look = move || {
            let mut spellings = Spellings::default();
            let answer = |query| (files.answer(&query, &mut spellings), query);
            lookup.into_queries().into_iter().map(answer).collect::<Vec<_>>()
        };
        for (facts, query) in tokio::task::spawn_blocking(look).await.map_err(|_| NO_FILES)? {
            self.exchange.found_files(query, facts);
        }
        Ok(())
    }
}
