"""TLS, with its files tried before the service starts."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from api.http.guards.tokens import read_secret
from instances.errors import InputError, from_source


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path | None = None  # if the certificate's file doesn't hold it
    client_ca: Path | None = None  # every client must then show a certificate that this signed

    def context(self) -> ssl.SSLContext:
        for path in filter(None, (self.certificate, self.key, self.client_ca)):
            with from_source(path):
                if "-----BEGIN" not in read_secret(path):
                    raise InputError("is not a PEM file")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        try:
            context.load_cert_chain(self.certificate, self.key, password=self._refuse_password)
        except ssl.SSLError as error:
            key = f"whose key is in {self.key}" if self.key else "with its key; give --tls-key if that is elsewhere"
            raise InputError(f"is not a certificate {key}", str(self.certificate)) from error
        if self.client_ca:
            try:
                context.load_verify_locations(self.client_ca)
            except ssl.SSLError as error:
                raise InputError("holds no certificate", str(self.client_ca)) from error
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def _refuse_password(self) -> NoReturn:
        """Otherwise OpenSSL would ask on the terminal."""
        raise InputError("is encrypted; the service needs a key with no passphrase", str(self.key or self.certificate))
