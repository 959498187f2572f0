pub(crate) struct Imap;
impl Imap {
    pub(super) fn new(
        _: &super::Mailbox,
        _: &crate::Settings,
        _: std::sync::Arc<crate::log::PrivateLog>,
    ) -> Result<Self, crate::StartError> {
        Ok(Self)
    }
}
impl super::source::Source for Imap {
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
