"""A server and a client with known faults."""

from harness.peers import Client, Era, Server

FLAWED_SERVER = Server("flawed", Era.LEGACY, "flawed-server.mjs")
FLAWED_CLIENT = Client("flawed", Era.LEGACY, "flawed-client.mjs")
FLAWS = {
    "accept-incomplete",
    "empty-error-body",
    "invisible-characters",
    "output-schema-violated",
    "response-id-mismatch",
    "stream-ended-without-response",
    "tool-description-missing",
    "tool-error-without-message",
    "tool-name-invalid",
}
