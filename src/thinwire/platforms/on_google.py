"""What the platforms on Google Cloud share: an access token, and a project."""

from functools import cached_property
from typing import ClassVar

from thinwire.http.deadlines import Deadlines
from thinwire.platforms.cloud import Cloud, segment
from thinwire.platforms.credentials.google import GoogleSource
from thinwire.platforms.credentials.renewal import Source, no_credential
from thinwire.platforms.environment import first_of


class OnGoogle(Cloud):
    project_variables: ClassVar[tuple[str, ...]]
    settings = ("region", "project")
    overriding_headers = ("authorization",)
    remedy = (
        "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`, or "
        "give the machine a service account, or give a current token."
    )

    @cached_property
    def project(self) -> str | None:
        """`None` if it is left to the credentials."""
        return self.account.project or first_of(*self.project_variables)

    def _find_source(self) -> Source:
        return GoogleSource()

    async def _project_path(self, deadlines: Deadlines) -> str:
        project = self.project
        if not project and self.credential:
            project = (await self.credential.grant(deadlines)).project
        if not project:
            raise no_credential(
                f"There is no project: give one, or set {self.project_variables[0]}."
            )
        return f"/projects/{segment(project, ':')}"
