"""Hand the module the directory's secrets and files, which no survey may hold."""

from __future__ import annotations

import base64
import re
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..action_utils.base import Action
from ..module_utils.errors import InputError
from ..module_utils.identity.options import secret

_CERTIFICATE = r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----"


class ActionModule(Action):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        wanted = self.variable("__discovery_result")["survey"]["identity"]["wanted"]
        secrets = self._secrets() if wanted["directory"] and args["step"] != "homes" else {}
        return self.call("identity", wanted=wanted, **secrets, **self.site, **args)

    def _file(self, variable: str) -> bytes | None:
        name = self.variable(variable)
        try:
            return self.read_file(str(Path(str(name)).expanduser())) if name else None
        except (AnsibleError, OSError) as error:
            raise InputError(
                f"{variable} {name} cannot be read on the Ansible controller: {error}"
            ) from None

    def _secrets(self) -> dict[str, str | None]:
        names = {"password": "identity_ldap_password", "join_password": "identity_ad_join_password"}
        secrets = {key: secret(self.variable(name), name) for key, name in names.items()}
        if (ca := self._file("identity_ldap_ca_file")) is not None:
            # Only the certificates, since such a file may hold their key too.
            found = re.findall(_CERTIFICATE, ca.decode("ascii", "replace").replace("\r", ""))
            if not found:
                raise InputError(
                    "identity_ldap_ca_file holds no PEM certificate. Convert a binary one with "
                    "'openssl x509 -inform der'."
                )
            secrets["ca"] = "\n".join([*found, ""])
        if (keytab := self._file("identity_ad_keytab_file")) is not None:
            if not keytab.startswith(b"\x05"):
                raise InputError("identity_ad_keytab_file is no keytab. Name the binary file.")
            secrets["keytab"] = base64.b64encode(keytab).decode()
        return secrets
