"""A private certificate authority."""

from harness.process import run

NEW_KEY = ["openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt", "group:P-256"]


class Authority:
    """Its certificate is alone in the directory `trusted`."""

    def __init__(self, directory):
        self.trusted, self._key = directory / "trusted", directory / "ca.key"
        self.trusted.mkdir(parents=True)
        self.certificate = self.trusted / "ca.crt"
        run(*NEW_KEY, "-subj", "/CN=Private CA", "-keyout", self._key, "-out", self.certificate)

    def issue(self, directory, names=("IP:127.0.0.1",)):
        """Writes a certificate for the names and its key, and returns their paths."""
        certificate, key = directory / "tls.crt", directory / "tls.key"
        extensions = [f"subjectAltName={','.join(names)}", "basicConstraints=CA:false"]
        signed = ["-CA", self.certificate, "-CAkey", self._key, "-subj", "/CN=server"]
        flags = [word for extension in extensions for word in ("-addext", extension)]
        run(*NEW_KEY, *signed, *flags, "-keyout", key, "-out", certificate)
        return certificate, key
