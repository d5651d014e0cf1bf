# A server with the nodes of NODES in the namespace urn:plant, which is 2. It offers each mode of security, with or without
# a login, and logs the mode of each channel. Its folder gets server.pem, and client.pem and client.key for a client.
import asyncio
import datetime
import json
import logging
import sys
from pathlib import Path

from asyncua import Server, ua
from asyncua.common.connection import SecureConnection
from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

host, port, folder, user, password = sys.argv[1:]
folder = Path(folder)

NODES = {
    "Level": ua.Variant(0.1, ua.VariantType.Float),
    "Running": True,
    "Count": 9007199254740993,
    "Name": 'é"',
    "Since": datetime.datetime(2026, 3, 1, 8, tzinfo=datetime.UTC),
    "Raw": b"\xff",
    "Grid": [[1, 2], [3, 4]],
    "Label": ua.LocalizedText("full"),
    "Range": ua.Range(0, 9),
}


def certify(name):
    if (folder / f"{name}.pem").exists():
        return
    key = cert_gen.generate_private_key()
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = cert_gen.generate_self_signed_app_certificate(key, name, {}, [x509.UniformResourceIdentifier(f"urn:{name}")], uses)
    (folder / f"{name}.key").write_bytes(cert_gen.dump_private_key_as_pem(key))
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(Encoding.PEM))


class Users:
    def get_user(self, _server, username=None, password=None, certificate=None):
        return User(role=UserRole.User) if username is None or [username, password] == sys.argv[4:] else None


def logged(open_channel):
    def wrapper(connection, params, server):
        print("channel", params.SecurityMode.name)
        return open_channel(connection, params, server)

    return wrapper


async def main():
    logging.disable()
    SecureConnection.open = logged(SecureConnection.open)
    certify("server")
    certify("client")
    server = Server(user_manager=Users())
    await server.init()
    await server.set_application_uri("urn:server")
    server.set_endpoint(f"opc.tcp://{host}:{port}")
    policy = ua.SecurityPolicyType
    server.set_security_policy([policy.NoSecurity, policy.Basic256Sha256_Sign, policy.Basic256Sha256_SignAndEncrypt])
    await server.load_certificate(folder / "server.pem")
    await server.load_private_key(folder / "server.key", format="pem")
    space = await server.register_namespace("urn:plant")
    nodes = {name: await server.nodes.objects.add_variable(ua.NodeId(name, space), name, value) for name, value in NODES.items()}

    async def set_values(reader, writer):
        name, *values = json.loads(await reader.readline())
        kind = await nodes[name].read_data_type_as_variant_type()
        for value in values:
            status = ua.StatusCode(ua.StatusCodes.BadSensorFailure if value is None else ua.StatusCodes.Good)
            now = datetime.datetime.now(datetime.UTC)
            await nodes[name].write_value(ua.DataValue(ua.Variant(value or 0, kind), status, now))
        writer.close()

    async with server, await asyncio.start_unix_server(set_values, folder / "set"):
        print("ready")
        await asyncio.Event().wait()


asyncio.run(main())
