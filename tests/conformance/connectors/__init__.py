"""An adapter for each bundled connector: its backend, its words in rules, and its calls."""

from .git import Git, Opaque
from .gmail import Gmail
from .jira import Jira, JiraDataCenter, McpAtlassian
from .local import Filesystem, Memory
from .servicenow import ServiceNow

ADAPTERS = [Jira, JiraDataCenter, ServiceNow, McpAtlassian, Memory, Filesystem, Gmail, Git, Opaque]
CONNECTORS = {adapter.name: adapter for adapter in ADAPTERS}
