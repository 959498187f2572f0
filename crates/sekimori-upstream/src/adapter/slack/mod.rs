pub(crate) struct Slack;
impl Slack {
    pub(super) fn new(_: std::sync::Arc<crate::rest::RestClient>, _: Vec<String>) -> Self {
        Self
    }
}
impl super::source::Source for Slack {
    async fn search(&self, _: Option<&str>, _: jiff::Timestamp) -> Result<sekimori_messages::Changes, crate::Failure> {
        Err(super::no_such_tool())
    }
    async fn read(&self, _: &[String]) -> Result<Vec<sekimori_messages::Message>, crate::Failure> {
        Err(super::no_such_tool())
    }
    async fn read_thread(&self, _: &str, _: bool) -> Result<Option<sekimori_messages::Thread>, crate::Failure> {
        Err(super::no_such_tool())
    }
}
