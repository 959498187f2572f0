//! Sets of strings that only grow: one for each task, and one for each agent outside its tasks.

use std::fmt;

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe, query, query_as};

use super::TaskStore;
use crate::StoreError;
use crate::dialect::count;

/// Rows to a statement.
const CHUNK: usize = 200;

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Task(&'a str),
    Agent(&'a str),
}

impl<'a> Scope<'a> {
    pub fn of(agent: &'a str, task: Option<&'a str>) -> Self {
        task.map_or(Self::Agent(agent), Self::Task)
    }
}

impl fmt::Display for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(id) => write!(f, "task:{id}"),
            Self::Agent(name) => write!(f, "agent:{name}"),
        }
    }
}

impl TaskStore {
    /// The first ones, in order.
    pub async fn marks(&self, scope: Scope<'_>, limit: usize) -> Result<Vec<String>, StoreError> {
        let find = query_as("SELECT mark FROM marks WHERE scope = $1 ORDER BY mark LIMIT $2");
        let rows = self.database.fetch(find.bind(scope.to_string()).bind(count(limit))).await?;
        Ok(rows.into_iter().map(|(mark,)| mark).collect())
    }

    pub async fn add_marks(&self, scope: Scope<'_>, marks: &[String]) -> Result<(), StoreError> {
        Ok(self.database.change(insertions(scope, marks)).await.map(drop)?)
    }

    pub async fn clear_marks(&self, agent: &str) -> Result<(), StoreError> {
        let clear = query("DELETE FROM marks WHERE scope = $1").bind(Scope::Agent(agent).to_string());
        Ok(self.database.change(vec![clear]).await.map(drop)?)
    }
}

pub(super) fn insertions<'a>(scope: Scope<'_>, marks: &'a [String]) -> Vec<Query<'a, Any, AnyArguments>> {
    let insertion = |marks: &'a [String]| {
        let rows: Vec<_> = (2..marks.len() + 2).map(|place| format!("($1, ${place})")).collect();
        let sql = format!("INSERT INTO marks (scope, mark) VALUES {} ON CONFLICT DO NOTHING", rows.join(", "));
        marks.iter().fold(query(AssertSqlSafe(sql)).bind(scope.to_string()), Query::bind)
    };
    marks.chunks(CHUNK).map(insertion).collect()
}
