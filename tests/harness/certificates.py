"""A certificate authority that lasts for one test."""

import datetime
import ipaddress
import itertools
import ssl
from dataclasses import dataclass
from pathlib import Path

import duckdb
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding

from .clients import printed_settings

DAY = datetime.timedelta(days=1)


def key_pem(key, passphrase=None):
    lock = passphrase and serialization.BestAvailableEncryption(passphrase)
    form = serialization.PrivateFormat.PKCS8
    return key.private_bytes(Encoding.PEM, form, lock or serialization.NoEncryption())


class Holder:
    """A key and its certificate: an authority's, or else that of a server on 127.0.0.1."""

    def __init__(self, name, issuer=None, authority=False, key=None, days=30):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        issuer, now = issuer or self, datetime.datetime.now(datetime.UTC)
        public, serial = self.key.public_key(), x509.random_serial_number()
        builder = x509.CertificateBuilder(
            issuer.name, self.name, public, serial, now - 9 * DAY, now + days * DAY
        )
        signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        for extension, critical in (
            (x509.BasicConstraints(authority, None), True),
            (x509.SubjectKeyIdentifier.from_public_key(public), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.key.public_key()), False),
            (signs_certificates if authority else loopback, authority),
        ):
            builder = builder.add_extension(extension, critical)
        self.certificate = builder.sign(issuer.key, hashes.SHA256())
        self.pem = self.certificate.public_bytes(Encoding.PEM)


@dataclass
class Pair:
    """A server's two files."""

    holder: Holder
    cert: Path
    key: Path

    @property
    def settings(self):
        return {"tls_cert": self.cert, "tls_key": self.key}

    @property
    def der(self):
        return self.holder.certificate.public_bytes(Encoding.DER)


class Authority:
    """Clients trust only its root, so a server must send the intermediate certificate too."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.numbers = folder, itertools.count()
        root = Holder("root", authority=True)
        self.intermediate = Holder("intermediate", root, authority=True)
        self.ca_file = str(folder / "ca.pem")
        Path(self.ca_file).write_bytes(root.pem)

    def issue(self, **options):
        name = f"server{next(self.numbers)}"
        holder = Holder(name, self.intermediate, **options)
        pair = Pair(holder, self.folder / f"{name}.pem", self.folder / f"{name}.key")
        pair.cert.write_bytes(holder.pem + self.intermediate.pem)
        pair.key.write_bytes(key_pem(holder.key))
        return pair

    def client_context(self):
        return ssl.create_default_context(cafile=self.ca_file)

    def trusting_duck(self, daemon, extensions, *flags):
        db = duckdb.connect(config={"extension_directory": extensions})
        db.sql("SET autoinstall_known_extensions = false; LOAD httpfs")
        db.sql(f"SET GLOBAL ca_cert_file = '{self.ca_file}'")
        db.sql(printed_settings(daemon, "duckdb", *flags))
        return db
