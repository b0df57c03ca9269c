"""The Python SDK's authorization server and a protected MCP server, on one loopback port that it prints.

The first token lives two seconds, refresh tokens rotate, and the tool `refreshes` counts them.
"""

import secrets
import socket
import time

import uvicorn
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken


class Provider:
    """Knows one client and one grant."""

    client: Client | None = None
    code: AuthorizationCode | None = None
    access: AccessToken | None = None
    refresh: RefreshToken | None = None
    refreshes: int = 0

    async def get_client(self, client_id: str) -> Client | None:
        return self.client if self.client and self.client.client_id == client_id else None

    async def register_client(self, client_info: Client) -> None:
        self.client = client_info

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        self.code = AuthorizationCode(
            code=secrets.token_hex(), expires_at=time.time() + 300, client_id=client.client_id, **params.model_dump()
        )
        return construct_redirect_uri(str(params.redirect_uri), code=self.code.code, state=params.state)

    async def load_authorization_code(self, _client: Client, code: str) -> AuthorizationCode | None:
        return self.code if self.code and self.code.code == code else None

    async def load_refresh_token(self, _client: Client, token: str) -> RefreshToken | None:
        return self.refresh if self.refresh and self.refresh.token == token else None

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access if self.access and self.access.token == token else None

    async def exchange_authorization_code(self, _client: Client, code: AuthorizationCode) -> OAuthToken:
        return self.issue(code, 2)

    async def exchange_refresh_token(self, _client: Client, token: RefreshToken, _scopes: list[str]) -> OAuthToken:
        self.refreshes += 1
        return self.issue(token, 3600)

    async def revoke_token(self, _token: AccessToken | RefreshToken) -> None:
        self.access = self.refresh = None

    def issue(self, grant: AuthorizationCode | RefreshToken, seconds: int) -> OAuthToken:
        shared = grant.model_dump(include={"client_id", "scopes", "resource"})
        self.access = AccessToken(token=secrets.token_hex(), expires_at=int(time.time()) + seconds, **shared)
        self.refresh = RefreshToken(token=secrets.token_hex(), **shared)
        return OAuthToken(access_token=self.access.token, refresh_token=self.refresh.token, expires_in=seconds)


listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
provider = Provider()
settings = AuthSettings(
    issuer_url=f"http://127.0.0.1:{port}",
    resource_server_url=f"http://127.0.0.1:{port}/mcp",
    validate_token_resource=True,
    required_scopes=["tools"],
    client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["tools"]),
    revocation_options=RevocationOptions(enabled=True),
)
app = MCPServer("hosted", auth=settings, auth_server_provider=provider)


@app.tool()
def refreshes() -> str:
    return str(provider.refreshes)


print("port", port, flush=True)
uvicorn.Server(uvicorn.Config(app.streamable_http_app(), log_level="warning")).run([listener])
